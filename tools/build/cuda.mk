# CUDA=1 adds the GPU to the library. The emulated device needs nothing from here.

CUDA_HOME ?= $(or $(patsubst %/bin/nvcc,%,$(realpath $(shell command -v nvcc))),/usr/local/cuda)
NVCC ?= $(CUDA_HOME)/bin/nvcc
# Code for 8.0 also runs on 8.6, 8.7 and 8.9. For anything newer, the driver compiles the PTX.
CUDA_ARCHITECTURES ?= 75 80 90

ifeq ($(filter 0 1,$(CUDA)),)
$(error CUDA must be 1 or 0, not '$(CUDA)')
endif

CUDA_SOURCES := $(addprefix src/backend/cuda/,cuda_device.cpp cublas.cpp)
DEVICE_KERNEL_SOURCES := $(call sources_in,src/backend/cuda/kernels)
CUDA_KERNEL_OBJECTS := $(call objects_of,$(DEVICE_KERNEL_SOURCES),.cuda)

# Toolkits differ in their layout, and a distribution's own is where the compiler looks anyway.
HAS_NVCC := $(shell command -v $(lastword $(NVCC)))
CUDA_FOLDERS := $(CUDA_HOME) $(wildcard $(CUDA_HOME)/targets/*)
cuda_folder_of = $(patsubst %/,%,$(dir $(firstword $(wildcard $(foreach path,$(1),$(CUDA_FOLDERS:=/$(path)))))))
CUDA_LIBRARIES := $(call cuda_folder_of,lib64/libcudart_static.a lib/libcudart_static.a)
CUDA_CFLAGS := $(addprefix -isystem ,$(filter-out /usr/include,$(call cuda_folder_of,include/cublas_v2.h))) \
               '-DPOLYAD_CUDA_LIBRARIES="$(CUDA_LIBRARIES)"'

# All the architectures are assembled from the PTX of the first, which is most of nvcc's work.
CUDA_PTX := compute_$(firstword $(CUDA_ARCHITECTURES))
COMPILE_CUDA = $(NVCC) -ccbin $(lastword $(filter-out -%,$(CXX))) -x cu -std=c++20 -O2 $(INCLUDES) \
               -arch=$(CUDA_PTX) $(addprefix -code=,$(CUDA_PTX) $(CUDA_ARCHITECTURES:%=sm_%)) \
               --extended-lambda --expt-relaxed-constexpr -Xcompiler -fPIC,-fvisibility=hidden -MMD -MP \
               $(if $(WERROR),-Werror all-warnings,-Werror cross-execution-space-call) $(NVCCFLAGS)

ifeq ($(CUDA),1)
ifeq ($(HAS_NVCC),)
ifneq ($(filter-out $(GOALS_WITHOUT_TOOLS),$(GOALS)),)
$(error CUDA=1 needs CUDA 12 or later, and there is no $(NVCC). Put nvcc on the PATH, or set CUDA_HOME)
endif
endif
OBJECTS := $(filter-out %/no_cuda.o,$(OBJECTS)) $(CUDA_KERNEL_OBJECTS)
# The runtime is static, and it loads the driver as Polyad loads cuBLAS: only on request.
CUDA_LIBS := $(addprefix -L,$(CUDA_LIBRARIES)) -lcudart_static -ldl -lrt -lpthread
LIBS += $(CUDA_LIBS)
else
OBJECTS := $(filter-out $(call objects_of,$(CUDA_SOURCES)),$(OBJECTS))
endif

recorded_cuda = $(recorded_source) $(CUDA_CFLAGS)
recorded_nvcc = $(COMPILER) $(realpath $(HAS_NVCC)) $(COMPILE_CUDA)

$(call objects_of,$(CUDA_SOURCES)): $(BUILD)/%.o: %.cpp $(OPTIONS)/cuda
	$(call step,compile) $(COMPILE_SOURCE) $(CUDA_CFLAGS) -c $< -o $@
$(CUDA_KERNEL_OBJECTS): $(BUILD)/%.cuda.o: %.cpp $(OPTIONS)/nvcc
	$(call step,nvcc   ) $(COMPILE_CUDA) -c $< -o $@
