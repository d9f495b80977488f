// A Paddle custom device named `npu`, whose memory is the host's.

#include <cstdlib>
#include <cstring>

#include "paddle/phi/backends/device_ext.h"

namespace {

constexpr size_t kMemory = size_t{1} << 32;

// Streams and events have nothing to do on a device that finishes every call at once.
template <typename... Arguments>
C_Status Nothing(Arguments...) {
  return C_SUCCESS;
}

C_Status Allocate(const C_Device, void** memory, size_t size) {
  *memory = std::malloc(size);
  return *memory ? C_SUCCESS : C_FAILED;
}

C_Status Free(const C_Device, void* memory, size_t) {
  std::free(memory);
  return C_SUCCESS;
}

C_Status Copy(const C_Device, void* to, const void* from, size_t size) {
  std::memmove(to, from, size);
  return C_SUCCESS;
}

C_Status CopyOnStream(const C_Device device, C_Stream, void* to, const void* from, size_t size) {
  return Copy(device, to, from, size);
}

}  // namespace

void InitPlugin(CustomRuntimeParams* params) {
  PADDLE_CUSTOM_RUNTIME_CHECK_VERSION(params);
  params->device_type = const_cast<char*>("npu");
  params->sub_device_type = const_cast<char*>("simulated");
  C_DeviceInterface* device = params->interface;
  std::memset(device, 0, sizeof(*device));

  device->initialize = device->finalize = Nothing;
  device->init_device = device->set_device = device->deinit_device = Nothing;
  device->synchronize_device = Nothing;
  device->create_stream = Nothing;
  device->destroy_stream = device->synchronize_stream = Nothing;
  device->create_event = Nothing;
  device->destroy_event = device->synchronize_event = Nothing;
  device->record_event = device->stream_wait_event = Nothing;

  device->device_memory_allocate = device->host_memory_allocate = Allocate;
  device->device_memory_deallocate = device->host_memory_deallocate = Free;
  device->memory_copy_h2d = device->memory_copy_d2h = device->memory_copy_d2d = Copy;
  device->async_memory_copy_h2d = device->async_memory_copy_d2h = device->async_memory_copy_d2d = CopyOnStream;

  device->get_device = [](const C_Device current) { return current->id = 0, C_SUCCESS; };
  device->get_device_count = [](size_t* count) { return *count = 1, C_SUCCESS; };
  device->get_device_list = [](size_t* ids) { return ids[0] = 0, C_SUCCESS; };
  device->device_min_chunk_size = [](const C_Device, size_t* size) { return *size = 512, C_SUCCESS; };
  device->device_memory_stats = [](const C_Device, size_t* total, size_t* free) {
    return *total = *free = kMemory, C_SUCCESS;
  };
}
