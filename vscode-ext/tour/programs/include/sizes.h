#define WIDE 4
