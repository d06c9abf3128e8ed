/* Charges a thread's time, every 100 microseconds, to a phase and to whether it holds the GIL. */
#include <signal.h>
#include <sys/time.h>
#include <time.h>

int PyGILState_Check(void);

volatile int phase;
double seconds[3][2];
static double last;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

/* A long system call delays the signal, so a sample stands for all the time since the last. */
static void sample(int signal) {
    double time = now();
    seconds[phase][PyGILState_Check()] += time - last;
    last = time;
}

void sample_every(int microseconds) {
    struct sigaction action = {.sa_handler = sample, .sa_flags = SA_RESTART};
    struct itimerval timer = {{0, microseconds}, {0, microseconds}};
    last = now();
    sigaction(SIGALRM, &action, 0);
    setitimer(ITIMER_REAL, &timer, 0);
}
