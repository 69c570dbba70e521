# A tour of clgdb on blur.c. scripts/demo builds that program and runs this script.
set print thread-events off
set print inferior-events off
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

echo \n=== Buffers have the type of the kernel's parameter.\n
try "cl read blur.src 0..16"
try "cl break call clReleaseMemObject"
try "continue"
try "cl info output"
try "cl read output 192..208"
try "cl stats output"
try "cl find output 192..208 > 5"
try "cl save output shape 64x40 target/examples/blurred.png"
try "cl delete 3"
try "continue"
