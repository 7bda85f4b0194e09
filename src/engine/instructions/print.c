// printf and assert in kernels. Text is formatted at once, and kept until the runtime flushes it.
#include "engine/instructions/families.h"
#include "engine/instructions/state.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ARGUMENTS = 32, MAX_FIELD = 1 << 20 };

// One thread's call.
struct printer {
    const struct warp_call *call;
    unsigned lane;
    struct text *output;
    uint64_t arguments; // the address of the next one
    int argument_count;
    bool failed;
    uint64_t bad_address;
};

struct conversion {
    char flags[8];
    int width, precision; // the precision is negative if absent
    int bits;             // of an integer
    char letter;
};

static bool peek(struct printer *printer, uint64_t address, size_t size, void *data) {
    if (printer->failed) return false;
    printer->failed = !call_peek(printer->call, printer->lane, PTX_GENERIC, address, size, data);
    printer->bad_address = address;
    return !printer->failed;
}

static struct text read_string(struct printer *printer, uint64_t address, size_t limit) {
    struct text string = {0};
    for (char byte; string.length < limit && peek(printer, address++, 1, &byte) && byte;)
        text_append(&string, &byte, 1);
    return string;
}

static uint64_t take_argument(struct printer *printer, size_t size) {
    uint64_t value = 0;
    printer->argument_count++;
    if (!printer->arguments) return 0;
    uint64_t address = round_up(printer->arguments, size);
    printer->arguments = address + size;
    peek(printer, address, size, &value);
    return value;
}

static int parse_number(struct printer *printer, const char **format) {
    long number = 0;
    if (**format == '*') {
        ++*format;
        number = (int32_t)take_argument(printer, 4);
    } else if (**format >= '0' && **format <= '9') {
        char *end;
        number = strtol(*format, &end, 10);
        *format = end;
    }
    return number > MAX_FIELD ? MAX_FIELD : number < -MAX_FIELD ? -MAX_FIELD : (int)number;
}

// `format` points after the %. Returns where the conversion ends.
static const char *parse_conversion(struct printer *printer, const char *format,
                                    struct conversion *conversion) {
    *conversion = (struct conversion){.precision = -1, .bits = 32};
    for (; *format && strchr("-+ #0", *format); format++)
        if (!strchr(conversion->flags, *format))
            conversion->flags[strlen(conversion->flags)] = *format;
    conversion->width = parse_number(printer, &format);
    if (*format == '.') {
        format++;
        conversion->precision = parse_number(printer, &format);
    }
    for (; *format && strchr("hlLjzt", *format); format++)
        conversion->bits = *format != 'h' ? 64 : conversion->bits == 16 ? 8 : 16;
    conversion->letter = *format;
    return format + (*format != 0);
}

// Hands one checked conversion and its value to the C library, as NVIDIA's driver does.
static void emit(struct printer *printer, const struct conversion *conversion, const char *size,
                 ...) {
    struct text format = {0};
    text_format(&format, "%%%s%.0d", conversion->flags, conversion->width);
    if (conversion->precision >= 0) text_format(&format, ".%d", conversion->precision);
    text_format(&format, "%s%c", size, conversion->letter);
    va_list value;
    va_start(value, size);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    text_vformat(printer->output, format.bytes, value);
#pragma GCC diagnostic pop
    va_end(value);
    text_release(&format);
}

static void emit_string(struct printer *printer, const struct conversion *conversion) {
    uint64_t address = take_argument(printer, 8);
    struct text string = {0};
    if (address) string = read_string(printer, address, (size_t)conversion->precision);
    emit(printer, conversion, "", address ? text_string(&string) : "(null)");
    text_release(&string);
}

// False if the letter is no conversion.
static bool convert(struct printer *printer, const struct conversion *conversion) {
    char letter = conversion->letter;
    unsigned bits = conversion->bits;
    if (!letter) return false;
    if (letter == '%') {
        text_add(printer->output, "%");
    } else if (strchr("diuoxX", letter)) {
        uint64_t value = low_bits(take_argument(printer, bits == 64 ? 8 : 4), bits);
        emit(printer, conversion, "ll",
             strchr("di", letter) ? sign_extend(value, bits) : (int64_t)value);
    } else if (strchr("fFeEgGaA", letter)) {
        union {
            uint64_t bits;
            double real;
        } value = {take_argument(printer, 8)};
        emit(printer, conversion, "", value.real);
    } else if (letter == 'c') {
        emit(printer, conversion, "", (int)take_argument(printer, 4));
    } else if (letter == 'p') {
        emit(printer, conversion, "", (void *)take_argument(printer, 8));
    } else if (letter == 's') {
        emit_string(printer, conversion);
    } else {
        return false;
    }
    return true;
}

static void print(struct printer *printer, const char *format) {
    while (*format && !printer->failed) {
        const char *start = format;
        bool converted = false;
        if (*format == '%') {
            bool exhausted = printer->argument_count >= MAX_ARGUMENTS;
            struct conversion conversion;
            format = parse_conversion(printer, format + 1, &conversion);
            converted = (!exhausted || conversion.letter == '%') && convert(printer, &conversion);
        } else {
            format += strcspn(format, "%");
        }
        if (!converted) text_append(printer->output, start, format - start);
    }
}

// Where a GPU would overwrite the oldest output, Heddle writes it out early.
static void publish(struct device_services *services, struct text *buffer, struct text *text) {
    pthread_mutex_lock(&services->lock);
    services->has_printed = true;
    text_append(buffer, text_string(text), text->length);
    bool full = buffer->length > services->limits[SERVICES_PRINTF_BYTES];
    pthread_mutex_unlock(&services->lock);
    text_release(text);
    if (full) services_flush(services);
}

static void run_printf(const struct warp_call *call) {
    struct device_services *services = call_launch(call)->services;
    struct text output = {0};
    struct printer printer = {0};
    FOR_EACH_LANE (lane, call->mask) {
        uint64_t address = call_source(call, 0, lane), arguments = call_source(call, 1, lane);
        printer = (struct printer){call, lane, &output, .arguments = arguments};
        struct text format = read_string(&printer, address, address ? SIZE_MAX : 0);
        print(&printer, text_string(&format));
        text_release(&format);
        if (printer.failed) break;
        if (call->site->result_count)
            call_set_result(call, 0, lane, !address ? -1 : arguments ? printer.argument_count : 0);
    }
    publish(services, &services->output, &output);
    if (printer.failed)
        call_fault(call, printer.lane, LAUNCH_ILLEGAL_ADDRESS,
                   "makes printf read 0x%" PRIx64 ", which is not device memory",
                   printer.bad_address);
}

static void add_string_argument(const struct warp_call *call, unsigned lane, unsigned source,
                                struct text *output) {
    struct printer printer = {.call = call, .lane = lane};
    struct text string = read_string(&printer, call_source(call, source, lane), SIZE_MAX);
    text_add(output, text_string(&string));
    text_release(&string);
}

static void run_assertfail(const struct warp_call *call) {
    enum { CONDITION, FILE_NAME, LINE, FUNCTION };
    struct device_services *services = call_launch(call)->services;
    struct text output = {0};
    FOR_EACH_LANE (lane, call->mask) {
        uint32_t block[3], thread[3];
        call_thread_position(call, lane, block, thread);
        add_string_argument(call, lane, FILE_NAME, &output);
        text_format(&output, ":%u: ", (unsigned)call_source(call, LINE, lane));
        add_string_argument(call, lane, FUNCTION, &output);
        text_format(&output, ": block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `", block[0],
                    block[1], block[2], thread[0], thread[1], thread[2]);
        add_string_argument(call, lane, CONDITION, &output);
        text_add(&output, "` failed.\n");
    }
    publish(services, &services->assertions, &output);
    call_fault(call, __builtin_ctz(call->mask), LAUNCH_ASSERTED, "fails an assertion");
}

instruction_handler *print_handler_for(const struct abi_site *site) {
    if (site->form.opcode == PTX_OP_PRINTF) return site->source_count == 2 ? run_printf : NULL;
    return site->source_count >= 4 ? run_assertfail : NULL;
}
