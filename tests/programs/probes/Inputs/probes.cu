// Prints each probe's name and answer; with an argument, only for names that begin so. A child that
// crashes, hangs or meets a sticky error is replaced, and its group goes on with the next probe.
#include "capture.cuh"
#include "capture_calls.cuh"
#include "clusters.cuh"
#include "device.cuh"
#include "driver.cuh"
#include "everyday.cuh"
#include "graph_changes.cuh"
#include "graphs.cuh"
#include "kernels.cuh"
#include "memory.cuh"
#include "pools.cuh"
#include "ptx.cuh"
#include "streams.cuh"
#include "textures.cuh"
#include "waits.cuh"

static std::string group_of(size_t i) {
    return std::string(probes[i].name, strcspn(probes[i].name, "."));
}

static char *lines;
static volatile size_t *progress;
static void run_group(size_t first, size_t end) {
    for (size_t next = first; next < end;) {
        progress[first] = next;
        pid_t child = fork();
        if (!child) {
            struct rlimit none = {0, 0};
            setrlimit(RLIMIT_CORE, &none);
            if (!getenv("PROBE_STDERR")) dup2(open("/dev/null", O_WRONLY), 2);
            for (size_t i = next; i < end && !spent; i++) {
                progress[first] = i;
                line = lines + i * ROOM;
                alarm(getenv("PROBE_SLOW") ? 40 : 10);
                cudaFree(0);
                probes[i].run();
                if (cudaError_t e = spent ? cudaSuccess : cudaDeviceSynchronize()) {
                    note("then:");
                    status(e);
                    spent = true;
                }
                cudaGetLastError();
            }
            _exit(0);
        }
        int status;
        waitpid(child, &status, 0);
        line = lines + progress[first] * ROOM;
        if (WIFSIGNALED(status))
            note("signal=%d", WTERMSIG(status));
        else if (WEXITSTATUS(status))
            note("exit=%d", WEXITSTATUS(status));
        next = progress[first] + 1;
    }
}

int main(int argc, char **argv) {
    if (argc > 1) {
        std::vector<Probe> kept;
        for (auto p : probes)
            if (!strncmp(p.name, argv[1], strlen(argv[1]))) kept.push_back(p);
        probes = kept;
    }
    lines = (char *)mmap(0, probes.size() * ROOM + 1, PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    progress = (size_t *)mmap(0, probes.size() * 8 + 1, PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int running = 0, most = getenv("PROBE_SLOW") ? 1 : 5;
    for (int alone = 0; alone < 2;
         alone++) { // The group that measures waiting runs last, by itself
        for (size_t first = 0, end; first < probes.size(); first = end) {
            for (end = first; end < probes.size() && group_of(end) == group_of(first);) end++;
            if ((group_of(first) == "wait") != alone) continue;
            if (running == most) {
                wait(0);
                running--;
            }
            if (!fork()) {
                run_group(first, end);
                _exit(0);
            }
            running++;
        }
        for (; running; running--) wait(0);
    }
    for (size_t i = 0; i < probes.size(); i++) printf("%s\t%s\n", probes[i].name, lines + i * ROOM);
}
