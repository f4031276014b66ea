/* A stand-in for libusb, for LD_PRELOAD: one board in FEL mode, whose bulk transfers go to the socket that is
   standard input. A request is the endpoint and a length, then any data; a reply is a result, then any data. */

#include <stdint.h>
#include <sys/socket.h>

struct endpoint { uint8_t length, type, address, attributes; uint16_t packet_size; uint8_t rest[3]; const void *extra; int extra_length; };
struct setting { uint8_t length, type, number, alternate, endpoint_count, rest[4]; const struct endpoint *endpoints; const void *extra; int extra_length; };
struct interface { const struct setting *settings; int setting_count; };
struct configuration { uint8_t length, type; uint16_t total; uint8_t interface_count, rest[4]; const struct interface *interfaces; const void *extra; int extra_length; };

enum { BULK = 2, TO_HOST = 0x80, ERROR_IO = -1, ERROR_TIMEOUT = -7 };

static const struct endpoint endpoints[] = {
    {.address = 0x01, .attributes = BULK, .packet_size = 64},
    {.address = 0x82, .attributes = BULK, .packet_size = 64},
};
static const struct setting setting = {.endpoint_count = 2, .endpoints = endpoints};
static const struct interface interface = {&setting, 1};
static const struct configuration configuration = {.interface_count = 1, .interfaces = &interface};
static int device;

int libusb_init(void) { return 0; }
void libusb_exit(void) {}
void *libusb_open_device_with_vid_pid(void) { return &device; }
void *libusb_get_device(void) { return &device; }
void libusb_close(void) {}
int libusb_claim_interface(void) { return 0; }
int libusb_release_interface(void) { return 0; }
void libusb_free_config_descriptor(void) {}

int libusb_get_active_config_descriptor(void *handle, const struct configuration **result)
{
    (void)handle;
    *result = &configuration;
    return 0;
}

int libusb_bulk_transfer(void *handle, uint8_t endpoint, uint8_t *data, int length, int *moved)
{
    (void)handle;
    int32_t request[] = {endpoint, length};
    if (send(0, request, sizeof request, 0) < 0 || (!(endpoint & TO_HOST) && send(0, data, length, 0) != length))
        return ERROR_IO;
    if (recv(0, moved, sizeof *moved, MSG_WAITALL) != sizeof *moved || *moved < 0)
        return ERROR_TIMEOUT;
    return endpoint & TO_HOST && recv(0, data, *moved, MSG_WAITALL) != *moved ? ERROR_IO : 0;
}
