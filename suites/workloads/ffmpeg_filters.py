"""Puts three small frames through each of ffmpeg's OpenCL filters below, and prints the bytes."""

import subprocess

FRAMES = "testsrc2=size=160x120:rate=3:duration=1,format=yuv420p"
FILTERS = [
    "avgblur_opencl=3",
    "boxblur_opencl=2:1",
    "convolution_opencl=0m='0 -1 0 -1 5 -1 0 -1 0'",
    "deshake_opencl",
    "dilation_opencl",
    "erosion_opencl",
    "nlmeans_opencl=p=3:r=5",
    "pad_opencl=192:128:8:8",
    "sobel_opencl",
    "transpose_opencl",
    "unsharp_opencl",
]

for each in FILTERS:
    graph = f"{FRAMES},hwupload,{each},hwdownload,format=yuv420p"
    command = ["ffmpeg", "-v", "error", "-init_hw_device", "opencl=device", "-filter_hw_device", "device"]
    command += ["-filter_complex", graph, "-f", "rawvideo", "-"]
    print(each.partition("=")[0], *subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
