// A program without OpenCL, which does what its first argument says.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

struct point {
    int x, y;
    unsigned low : 4, high : 4;
};

int total;
int squares[1000000];
char plenty[17 << 20];
volatile int spinning = 1;

static int square(int n)
{
    int result = n * n; // square
    return result;
}

static void count(void)
{
    struct point corner = {3, 4, 1, 2};
    struct point *pointer = &corner;
    const char *text = "café \"quoted\"";
    for (int i = 0; i < 10; i++) {
        squares[999990 + i] = square(i); // loop
        total += i; // add
    }
    printf("total %d, x %d, bits %d %d, %s\n", total, pointer->x, corner.low, corner.high, text); // report
}

static void spin(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    printf("spinning\n");
    fflush(stdout);
    while (spinning)
        usleep(1000); // spin
}

static void stop_spinning(int signal_number)
{
    spinning = 0;
}

static void echo(char **words)
{
    char line[100];
    for (; *words; words++)
        printf("[%s=%s]", *words, getenv(*words) ? getenv(*words) : "unset");
    printf("\nin %s\n", getcwd(NULL, 0));
    while (fgets(line, sizeof line, stdin))
        fprintf(stderr, "read %s", line);
}

int main(int argc, char **argv)
{
    const char *job = argc > 1 ? argv[1] : "count"; // main
    if (!strcmp(job, "count"))
        count();
    if (!strcmp(job, "exec"))
        execl(argv[0], argv[0], NULL);
    if (!strcmp(job, "echo"))
        echo(argv + 2);
    if (!strcmp(job, "fork") && fork() == 0)
        pause();
    if (!strcmp(job, "deaf"))
        sigprocmask(SIG_BLOCK, memset(&(sigset_t){}, ~0, sizeof(sigset_t)), NULL);
    if (!strcmp(job, "spin") || !strcmp(job, "fork") || !strcmp(job, "deaf"))
        spin();
    if (!strcmp(job, "tidy")) {
        signal(SIGTERM, argc > 2 ? SIG_IGN : stop_spinning);
        spin();
        printf("cleaned up\n");
    }
    if (!strcmp(job, "crash"))
        *(volatile int *)0 = 1; // crash
    return 7;
}
