"""Applies OpenCV's image operations to a small picture on the OpenCL device, and prints the pixels."""

import cv2
import numpy

assert cv2.ocl.useOpenCL(), "OpenCV found no OpenCL device"
color = cv2.UMat(numpy.random.default_rng(1).integers(0, 256, (48, 64, 3), numpy.uint8))
gray = cv2.cvtColor(color, cv2.COLOR_BGR2GRAY)
smooth = cv2.GaussianBlur(gray, (5, 5), 0)
results = {
    "gray": gray,
    "gaussian": smooth,
    "median": cv2.medianBlur(gray, 3),
    "sobel": cv2.Sobel(gray, cv2.CV_16S, 1, 0),
    "dilate": cv2.dilate(gray, numpy.ones((3, 3), numpy.uint8)),
    "threshold": cv2.threshold(gray, 128, 255, cv2.THRESH_BINARY)[1],
    "resize": cv2.resize(color, (40, 30)),
    "pyramid": cv2.pyrDown(gray),
    "transpose": cv2.transpose(color),
    "equalize": cv2.equalizeHist(gray),
    "integral": cv2.integral(gray),
}
for name, result in results.items():
    print(name, *result.get().flat)
# Canny's pixels near the right edge depend on unwritten local memory, so they vary from run to run.
print("canny", *cv2.Canny(smooth, 30, 90).get().shape)
print("extremes", *cv2.minMaxLoc(smooth)[:2])
print("sums", *cv2.sumElems(color))
