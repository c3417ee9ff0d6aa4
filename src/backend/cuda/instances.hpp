// The two devices that the kernels in kernels/ are compiled for.
#pragma once

#include "backend/device.hpp"

namespace polyad::cuda {

/// Opens the GPU on the first call. Throws an InputError that says what is missing.
Device& device();
const Backend& device_backend();
const MixtureDevice& mixture_device();

/// Queues a kernel on the device's stream, and checks the status. See Device::begin_launch().
void launch_kernel(const void* kernel, unsigned blocks, unsigned threads, void** arguments);

}  // namespace polyad::cuda

namespace polyad::emulated {

Device& device();
const Backend& device_backend();
const MixtureDevice& mixture_device();

/// While this is on, work is counted but not done, and downloads give zeros. That tells in a moment
/// how many launches a large step makes.
void set_dry_run(bool is_dry);

}  // namespace polyad::emulated
