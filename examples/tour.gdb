# A tour of clgdb on blur.c. scripts/demo builds that program and runs this script.
set print thread-events off
file target/examples/blur

# Shows a command as if it had been typed, and runs it.
define try
  python print("\n(gdb)", $arg0)
  eval $arg0
end

echo \n=== A failing call stops the program on its own line, and says why.\n
try "run"
try "print $cl_error"
try "backtrace"

echo \n=== clgdb knows every object, and what the program has done with it.\n
try "print kernel"
try "cl info kernel"
try "cl info objects"
try "cl calls 3"

echo \n=== The debugger's own commands go on from there.\n
try "next"
try "print status"

echo \n=== A kernel stops in any work-item, and is stepped like host code, over barriers too.\n
try "cl break blur.cl:18 item 9,3"
try "continue"
try "next"
try "print here"
try "print get_group_id(0)"
try "until 24"
try "info locals"

echo \n=== The rest of the work-group is in view, and the work-item can go backwards.\n
try "cl items"
try "cl print sum / 9"
try "cl back 4"
try "print sum"
try "cl item 10,3"
try "print sum"
try "cl delete 3"

echo \n=== Buffers have the type of the kernel's parameter.\n
try "cl read blur.src 0..16"
try "cl break call clReleaseMemObject"
try "continue"
try "cl info output"
try "cl read output 192..208"
try "cl stats output"
try "cl find output 192..208 > 5"
try "cl save output shape 64x40 target/examples/blurred.png"
try "cl delete 4"
try "continue"
