// A few sound kernels, and one for each planted fault. There is no `full` or `cast`, so a probe that
// needed them for its inputs would show it. Whatever is missing falls back to the CPU.

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "paddle/phi/backends/custom/custom_context.h"
#include "paddle/phi/core/dense_tensor.h"
#include "paddle/phi/core/kernel_registry.h"

extern "C" void SimulateError(const char* text);

namespace simulated {

using phi::DenseTensor;

template <typename T, typename Context, typename Function>
void Map(const Context& context, const DenseTensor& x, DenseTensor* out, Function function) {
  T* result = context.template Alloc<T>(out);
  for (int64_t i = 0; i < x.numel(); ++i) result[i] = function(x.data<T>()[i]);
}

int64_t Position(int64_t index, const phi::DDim& dims, const std::vector<int64_t>& strides) {
  int64_t position = 0;
  for (int axis = dims.size() - 1; axis >= 0; index /= dims[axis--]) position += index % dims[axis] * strides[axis];
  return position;
}

// These two never fall back, and views cannot be read without them.

template <typename T, typename Context>
void Contiguous(const Context& context, const DenseTensor& x, DenseTensor* out) {
  phi::DenseTensorMeta meta = x.meta();
  meta.strides = meta.calc_strides(meta.dims);
  meta.offset = 0;
  out->set_meta(meta);
  T* result = context.template Alloc<T>(out);
  auto strides = common::vectorize(x.strides());
  for (int64_t i = 0; i < x.numel(); ++i) result[i] = x.data<T>()[Position(i, x.dims(), strides)];
}

template <typename T, typename Context>
void StridedCopy(const Context&, const DenseTensor& x, const std::vector<int64_t>& dims,
                 const std::vector<int64_t>& strides, int64_t offset, DenseTensor* out) {
  phi::DenseTensorMeta meta = x.meta();
  meta.dims = common::make_ddim(dims);
  meta.strides = common::make_ddim(strides);
  meta.offset = offset;
  out->set_meta(meta);
  auto from = common::vectorize(x.strides());
  for (int64_t i = 0; i < x.numel(); ++i) {
    out->data<T>()[Position(i, meta.dims, strides)] = x.data<T>()[Position(i, x.dims(), from)];
  }
}

// The vendor's plugin ends the process like this when a call to CANN's runtime fails.
void ExitAfter(const char* call, int code) {
  std::fprintf(stderr, "Call %s failed : %d at file runtime.cc line 1\nCANN's own account follows.\n", call, code);
  std::exit(-1);
}

#define UNARY(Name, body)                                             \
  template <typename T, typename Context>                             \
  void Name(const Context& context, const DenseTensor& x, DenseTensor* out) { body; }

UNARY(Abs, Map<T>(context, x, out, [](T value) { return std::abs(value); }))
UNARY(Sin, Map<T>(context, x, out, [](T value) { return std::sin(value); }))
UNARY(WrongCos, Map<T>(context, x, out, [](T value) { return std::cos(value) * 1.01; }))
UNARY(DowncastExp, Map<T>(context, x, out, [](T value) { return std::exp(static_cast<float>(value)); }))
UNARY(UnwrittenSinh, std::memset(context.template Alloc<T>(out), 0x5A, x.numel() * sizeof(T)))
UNARY(SilentlyRefusedAsinh, UnwrittenSinh<T>(context, x, out);
      SimulateError("AclNN_Parameter_Error(EZ1001): [PID: 7] Tensor self not implemented for DT_FLOAT."))
UNARY(NoisyFloor, Map<T>(context, x, out, [](T value) { return std::floor(value); });
      SimulateError("W11001: Op Floor does not hit the high-priority operator information library."))
UNARY(OutOfMemoryAtanh, ExitAfter("aclrtMalloc(&data, size, ACL_MEM_MALLOC_HUGE_FIRST)", 207001))
UNARY(TimedOutAcosh, ExitAfter("aclrtSynchronizeDevice()", 507014))
UNARY(RefusedTan, PADDLE_THROW(common::errors::External("ACL error, the error code is : 161002")))
UNARY(ExitingTanh, ExitAfter("aclrtSynchronizeDevice()", 507015))
UNARY(SegfaultingAtan, *static_cast<volatile int*>(nullptr) = 1)

}  // namespace simulated

#define EVERY_DTYPE                                                                          \
  bool, uint8_t, int8_t, int16_t, int32_t, int64_t, float, double, phi::dtype::float16,     \
      phi::dtype::bfloat16, phi::dtype::complex<float>, phi::dtype::complex<double>
#define KERNEL(name, function, ...) \
  PD_REGISTER_PLUGIN_KERNEL(name, npu, ALL_LAYOUT, simulated::function, __VA_ARGS__) {}

KERNEL(contiguous, Contiguous, EVERY_DTYPE)
KERNEL(strided_copy, StridedCopy, EVERY_DTYPE)
KERNEL(abs, Abs, float, double, int32_t)
KERNEL(sin, Sin, float)
KERNEL(cos, WrongCos, float)
KERNEL(exp, DowncastExp, float, double)
KERNEL(sinh, UnwrittenSinh, float)
KERNEL(asinh, SilentlyRefusedAsinh, float)
KERNEL(floor, NoisyFloor, float)
KERNEL(atanh, OutOfMemoryAtanh, float)
KERNEL(acosh, TimedOutAcosh, float)
KERNEL(tan, RefusedTan, float)
KERNEL(tanh, ExitingTanh, float)
KERNEL(atan, SegfaultingAtan, float)
