#include "scale.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_VALUES = 4096 };

int main(int argc, char **argv) {
    static float values[MOST_VALUES];
    int count = argc == 2 ? atoi(argv[1]) : 0;
    if (count < 1 || count > MOST_VALUES) return 2;
    for (int i = 0; i < count; i++) values[i] = (float)i;
    if (!scale(values, count, 3)) return 1;
    for (int i = 0; i < count; i++) {
        if (values[i] == (float)(3 * i)) continue;
        printf("value %d is %g\n", i, values[i]);
        return 1;
    }
    return 0;
}
