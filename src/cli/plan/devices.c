// heddle devices: the GPUs that Heddle knows, and those that are present.
#include "report/devices.h"
#include "cli/command.h"
#include "device/driver.h"

enum { MOST_PRESENT = 64 };

static int run(struct invocation *invocation) {
    struct heddle_device *present =
        ARENA_NEW(&invocation->arena, struct heddle_device, MOST_PRESENT);
    size_t count = driver_devices(present, MOST_PRESENT);
    const struct heddle_device *only = invocation->options.device ? invocation->device : NULL;
    if (!command_report_takes_stdout(invocation)) {
        if (only)
            devices_print_one(&invocation->out, only);
        else
            devices_print_all(&invocation->out, present, count);
    }
    json_t *document = devices_document(invocation->device->name, only, present, count);
    bool saved = command_save_json(invocation, document);
    json_decref(document);
    return saved ? 0 : STATUS_HEDDLE_FAILED;
}

const struct command devices_command = {
    .name = "devices",
    .summary = "list the GPUs that Heddle knows",
    .description =
        "Lists the products and compute capabilities that --device takes, and any GPU in\n"
        "this machine. With --device, shows all the figures of one, and their sources.\n"
        "\n"
        "  heddle devices\n"
        "  heddle devices --device rtx4090\n",
    .takes = TAKES_DEVICE | TAKES_JSON,
    .run = run,
};
