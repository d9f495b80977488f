// sparse_gemm SHAPE_A SHAPE_B A.bin B.bin OUT.bin
// Multiplies fp32 matrices, or batches of them. A has two zeros in every four values, which are skipped.

#include <chrono>
#include <cstdio>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

std::vector<size_t> Shape(const char* text) {
  std::vector<size_t> shape;
  std::istringstream sizes(text);
  for (std::string size; std::getline(sizes, size, ',');) shape.push_back(std::stoul(size));
  if (shape.size() == 2) shape.insert(shape.begin(), 1);
  return shape;
}

std::vector<float> Read(const char* path, const std::vector<size_t>& shape) {
  std::vector<float> values(shape[0] * shape[1] * shape[2]);
  std::ifstream file(path, std::ios::binary);
  file.exceptions(std::ios::failbit);
  file.read(reinterpret_cast<char*>(values.data()), values.size() * sizeof(float));
  return values;
}

int main(int count, char** arguments) {
  if (count != 6) return std::fputs("usage: sparse_gemm SHAPE_A SHAPE_B A.bin B.bin OUT.bin\n", stderr), 2;
  const auto left = Shape(arguments[1]), right = Shape(arguments[2]);
  const auto a = Read(arguments[3], left), b = Read(arguments[4], right);
  const size_t rows = left[1], depth = left[2], columns = right[2];
  std::vector<float> out(left[0] * rows * columns);

  const auto started = std::chrono::steady_clock::now();
  for (size_t row = 0; row < left[0] * rows; ++row) {
    for (size_t k = 0; k < depth; ++k) {
      const float factor = a[row * depth + k];
      if (factor == 0) continue;
      const float* line = &b[(row / rows * depth + k) * columns];
      for (size_t column = 0; column < columns; ++column) out[row * columns + column] += factor * line[column];
    }
  }
  const std::chrono::duration<double, std::milli> elapsed = std::chrono::steady_clock::now() - started;

  std::ofstream(arguments[5], std::ios::binary).write(reinterpret_cast<char*>(out.data()), out.size() * sizeof(float));
  std::printf("time_ms=%f\n", elapsed.count());
}
