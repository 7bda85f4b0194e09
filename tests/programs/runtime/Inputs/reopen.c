#include <dlfcn.h>

int main(int count, char **words) {
    for (int turn = 0; turn < 10; turn++) {
        void *library = dlopen(words[1], RTLD_NOW);
        if (((int (*)(void))dlsym(library, "read_factor"))() != 3) return 1;
        dlclose(library);
    }
}
