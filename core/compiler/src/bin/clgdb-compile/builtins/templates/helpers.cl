// Types and helpers that several families use.

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef uint memory_order;
typedef uint memory_scope;

#define INFINITY __builtin_inff()

// A loop that leaves no trace in the compiled code.
#define FOR_LANES(lane, count) _Pragma("unroll") for (int lane = 0; lane < count; lane++)

// A choice that is never a branch. `?:`, `&&` and `||` may branch on a lane that nothing has initialised
// and nobody will read, which the checks would report.
static $T pick_$T(bool first, $T a, $T b) { return first ? a : b; }

static $T least_$T($T x, $T y) { return pick_$T(y < x, y, x); }
static $T greatest_$T($T x, $T y) { return pick_$T(x < y, y, x); }
static $T clamped_$T($T x, $T low, $T high) { return least_$T(greatest_$T(x, low), high); }

static $U bits_$T($T x) { return __builtin_astype(x, $U); }
static $T from_bits_$T($U bits) { return __builtin_astype(bits, $T); }
static bool has_sign_$T($T x) { return __builtin_astype(x, $I) < 0; }
static bool is_infinite_$T($T x) { return __builtin_fabs$f(x) == INFINITY; }
