#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <vector>

namespace edgewise::ops {

using Complex = std::complex<double>;

/// exp(-2 pi i step / steps), in the same bits on every system, which the C library's sine does not promise.
Complex root_of_unity(int64_t step, int64_t steps);

/// The discrete Fourier transform of any positive length, in time n log n.
class Fft {
 public:
  explicit Fft(int64_t length);

  /// In place, on as many values as the length. The inverse divides by that length.
  void forward(std::vector<Complex>& values);
  void inverse(std::vector<Complex>& values);

 private:
  void prepare_chirp();
  void convolve_with_chirp(std::vector<Complex>& values);
  void run_stage(const Complex* from, Complex* to, int64_t radix, int64_t stride) const;

  int64_t length_;
  std::vector<int64_t> radices_;
  std::vector<Complex> roots_;
  std::vector<Complex> spare_;

  // Only for a length with a large prime factor.
  std::unique_ptr<Fft> padded_;
  std::vector<Complex> chirp_;
  std::vector<Complex> filter_spectrum_;
};

}  // namespace edgewise::ops
