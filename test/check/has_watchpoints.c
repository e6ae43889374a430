/* Succeeds if the system gives this process a hardware watchpoint. */
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
    static int word;
    struct perf_event_attr wanted = {.type = PERF_TYPE_BREAKPOINT,
                                     .size = sizeof wanted,
                                     .bp_type = HW_BREAKPOINT_RW,
                                     .bp_addr = (unsigned long)&word,
                                     .bp_len = sizeof word,
                                     .exclude_kernel = 1,
                                     .exclude_hv = 1};
    return syscall(SYS_perf_event_open, &wanted, 0, -1, -1, 0) < 0;
}
