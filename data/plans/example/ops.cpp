// Plain CPU kernels, registered as the custom ops `example::*`. Inputs are contiguous.

#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <torch/library.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace {

using at::Tensor;

// A tensor seen as [outer, length, inner] around one axis.
struct Axis {
  int64_t index, length, inner = 1, outer;

  Axis(const Tensor& x, int64_t dim) : index(dim < 0 ? dim + x.dim() : dim), length(x.size(dim)) {
    for (int64_t later = index + 1; later < x.dim(); ++later) inner *= x.size(later);
    outer = x.numel() / (length * inner);
  }

  int64_t start(int64_t line) const { return line / inner * length * inner + line % inner; }
};

Tensor Like(const Tensor& x) { return at::empty(x.sizes(), x.options()); }

Tensor Abs(const Tensor& x) {
  Tensor y = Like(x);
  const float* in = x.data_ptr<float>();
  std::transform(in, in + x.numel(), y.data_ptr<float>(), [](float value) { return std::fabs(value); });
  return y;
}

Tensor Softmax(const Tensor& x, int64_t dim) {
  Tensor y = Like(x);
  const Axis axis(x, dim);
  const int64_t end = axis.length * axis.inner;
  for (int64_t line = 0; line < axis.outer * axis.inner; ++line) {
    const float* in = x.data_ptr<float>() + axis.start(line);
    float* out = y.data_ptr<float>() + axis.start(line);
    float largest = in[0], total = 0;
    for (int64_t i = 0; i < end; i += axis.inner) largest = std::max(largest, in[i]);
    for (int64_t i = 0; i < end; i += axis.inner) total += out[i] = std::exp(in[i] - largest);
    for (int64_t i = 0; i < end; i += axis.inner) out[i] /= total;
  }
  return y;
}

Tensor Sum(const Tensor& x, int64_t dim, bool keepdim) {
  const Axis axis(x, dim);
  std::vector<int64_t> shape = x.sizes().vec();
  shape[axis.index] = 1;
  if (!keepdim) shape.erase(shape.begin() + axis.index);
  Tensor y = at::empty(shape, x.options());
  for (int64_t line = 0; line < y.numel(); ++line) {
    const float* in = x.data_ptr<float>() + axis.start(line);
    float total = 0;
    for (int64_t i = 0; i < axis.length; ++i) total += in[i * axis.inner];
    y.data_ptr<float>()[line] = total;
  }
  return y;
}

Tensor Tril(const Tensor& x, int64_t diagonal) {
  Tensor y = Like(x);
  const int64_t rows = x.size(-2), columns = x.size(-1);
  const float* in = x.data_ptr<float>();
  float* out = y.data_ptr<float>();
  for (int64_t i = 0; i < x.numel(); ++i) out[i] = i % columns <= i / columns % rows + diagonal ? in[i] : 0;
  return y;
}

// fp16 in and out, summed in fp32.
Tensor Matmul(const Tensor& a, const Tensor& b) {
  const int64_t rows = a.size(0), depth = a.size(1), columns = b.size(1);
  Tensor y = at::empty({rows, columns}, a.options());
  const at::Half* left = a.data_ptr<at::Half>();
  const std::vector<float> right(b.data_ptr<at::Half>(), b.data_ptr<at::Half>() + b.numel());
  for (int64_t row = 0; row < rows; ++row) {
    std::vector<float> totals(columns);
    for (int64_t k = 0; k < depth; ++k) {
      const float factor = left[row * depth + k];
      for (int64_t column = 0; column < columns; ++column) totals[column] += factor * right[k * columns + column];
    }
    std::copy(totals.begin(), totals.end(), y.data_ptr<at::Half>() + row * columns);
  }
  return y;
}

// state = exp(delta * A) * state + delta * B * x, and y = C . state, along the sequence.
Tensor SelectiveScan(const Tensor& x, const Tensor& delta, const Tensor& a, const Tensor& b, const Tensor& c) {
  Tensor y = Like(x);
  const int64_t length = x.size(1), channels = x.size(2), states = a.size(1);
  const float *xs = x.data_ptr<float>(), *deltas = delta.data_ptr<float>(), *as = a.data_ptr<float>();
  const float *bs = b.data_ptr<float>(), *cs = c.data_ptr<float>();
  float* out = y.data_ptr<float>();
  for (int64_t line = 0; line < x.size(0) * channels; ++line) {
    const int64_t channel = line % channels, first = line / channels * length;
    std::vector<float> state(states);
    for (int64_t step = first; step < first + length; ++step) {
      const int64_t at = step * channels + channel;
      out[at] = 0;
      for (int64_t n = 0; n < states; ++n) {
        state[n] = std::exp(deltas[at] * as[channel * states + n]) * state[n] + deltas[at] * bs[step * states + n] * xs[at];
        out[at] += cs[step * states + n] * state[n];
      }
    }
  }
  return y;
}

}  // namespace

TORCH_LIBRARY(example, library) {
  library.def("abs(Tensor x) -> Tensor");
  library.def("softmax(Tensor x, int dim) -> Tensor");
  library.def("sum(Tensor x, int dim, bool keepdim=False) -> Tensor");
  library.def("tril(Tensor x, int diagonal) -> Tensor");
  library.def("matmul(Tensor a, Tensor b) -> Tensor");
  library.def("selective_scan(Tensor x, Tensor delta, Tensor a, Tensor b, Tensor c) -> Tensor");
}

TORCH_LIBRARY_IMPL(example, CPU, library) {
  library.impl("abs", Abs);
  library.impl("softmax", Softmax);
  library.impl("sum", Sum);
  library.impl("tril", Tril);
  library.impl("matmul", Matmul);
  library.impl("selective_scan", SelectiveScan);
}
