// HIP's runtime API for the CPU device, with the names and layouts of HIP 6.
#pragma once
#if defined __CUDA__ && !defined __HIP__
#error "this is HIP's header, in a source that is compiled as CUDA: use -x hip, or gantry hipcc"
#endif
#include "hip_common.h"

#include <stdint.h>

#include "../cpu/language.h"

typedef enum hipError_t {
#include "../cpu/hip_errors.h"
} hipError_t;

typedef enum hipDeviceAttribute_t {
#include "../cpu/hip_attributes.h"
} hipDeviceAttribute_t, __gantry_attribute;

typedef enum hipLimit_t { hipLimitStackSize, hipLimitPrintfFifoSize, hipLimitMallocHeapSize } __gantry_limit;

typedef enum hipFuncCache_t {
  hipFuncCachePreferNone, hipFuncCachePreferShared, hipFuncCachePreferL1, hipFuncCachePreferEqual,
} hipFuncCache_t, __gantry_cache;

typedef unsigned __gantry_shared_size;
typedef struct ihipStream_t *hipStream_t;
typedef struct ihipEvent_t *hipEvent_t;
typedef struct ihipMemPoolHandle_t *hipMemPool_t;
typedef struct hipArray *hipArray_t;
typedef struct hipUUID_t { char bytes[16]; } hipUUID;
typedef void *hipDeviceptr_t;
typedef int hipDevice_t;

#define hipStreamLegacy ((hipStream_t)1)
#define hipStreamPerThread ((hipStream_t)2)
#define hipHostAllocDefault 0
#define hipHostAllocPortable 1
#define hipHostAllocMapped 2
#define hipHostAllocWriteCombined 4
#define hipHostMallocDefault 0
#define hipHostMallocPortable 1
#define hipHostMallocMapped 2
#define hipHostMallocWriteCombined 4
#define hipHostMallocNumaUser 0x20000000
#define hipHostMallocCoherent 0x40000000
#define hipHostMallocNonCoherent 0x80000000
#define hipDeviceMallocDefault 0
#define hipDeviceMallocFinegrained 1
#define hipDeviceMallocUncached 3
#define hipEventDisableSystemFence 0x20000000
#define hipEventReleaseToDevice 0x40000000
#define hipEventReleaseToSystem 0x80000000

#define __GPU(name) hip##name
#define __GANTRY_PROCESSOR_COUNT hipDeviceAttributeMultiprocessorCount
#define __GANTRY_MORE_PLACES
#ifdef HIP_API_PER_THREAD_DEFAULT_STREAM
#define __GANTRY_BLOCKING(name) __asm__("hip" #name "_spt")
#else
#define __GANTRY_BLOCKING(name)
#endif
#define __GANTRY_STREAMED __GANTRY_BLOCKING

#include "../cpu/api.h"

typedef struct {
  unsigned hasGlobalInt32Atomics : 1, hasGlobalFloatAtomicExch : 1, hasSharedInt32Atomics : 1,
      hasSharedFloatAtomicExch : 1, hasFloatAtomicAdd : 1, hasGlobalInt64Atomics : 1,
      hasSharedInt64Atomics : 1, hasDoubles : 1, hasWarpVote : 1, hasWarpBallot : 1, hasWarpShuffle : 1,
      hasFunnelShift : 1, hasThreadFenceSystem : 1, hasSyncThreadsExt : 1, hasSurfaceFuncs : 1,
      has3dGrid : 1, hasDynamicParallelism : 1;
} hipDeviceArch_t;

#define hipDeviceProp_t hipDeviceProp_tR0600
#define hipGetDeviceProperties hipGetDevicePropertiesR0600
#define hipChooseDevice hipChooseDeviceR0600

typedef struct hipDeviceProp_t {
  __GANTRY_PROPERTIES(hipUUID, Hip)
  int hipReserved[32];
  char gcnArchName[256];
  size_t maxSharedMemoryPerMultiProcessor;
  int clockInstructionRate;
  hipDeviceArch_t arch;
  unsigned *hdpMemFlushCntl, *hdpRegFlushCntl;
  int cooperativeMultiDeviceUnmatchedFunc, cooperativeMultiDeviceUnmatchedGridDim,
      cooperativeMultiDeviceUnmatchedBlockDim, cooperativeMultiDeviceUnmatchedSharedMem, isLargeBar,
      asicRevision;
} hipDeviceProp_t;

typedef struct hipFuncAttributes {
  int binaryVersion, cacheModeCA;
  size_t constSizeBytes, localSizeBytes;
  int maxDynamicSharedSizeBytes, maxThreadsPerBlock, numRegs, preferredShmemCarveout, ptxVersion;
  size_t sharedSizeBytes;
} hipFuncAttributes;

typedef struct hipPointerAttribute_t {
  hipMemoryType type;
  int device;
  void *devicePointer, *hostPointer;
  int isManaged;
  unsigned allocationFlags;
} hipPointerAttribute_t;

typedef enum hipDeviceP2PAttr {
  hipDevP2PAttrPerformanceRank, hipDevP2PAttrAccessSupported, hipDevP2PAttrNativeAtomicSupported,
} hipDeviceP2PAttr;

#ifdef __cplusplus
extern "C" {
#endif

hipError_t hipInit(unsigned flags);
hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device);
hipError_t hipChooseDevice(int *device, const hipDeviceProp_t *wanted);
hipError_t hipDeviceGet(hipDevice_t *device, int number);
hipError_t hipDeviceGetName(char *name, int room, hipDevice_t device);
hipError_t hipDeviceTotalMem(size_t *size, hipDevice_t device);
hipError_t hipDeviceGetP2PAttribute(int *value, hipDeviceP2PAttr attribute, int device, int peer);
hipError_t hipPointerGetAttributes(hipPointerAttribute_t *attributes, const void *address);
hipError_t hipDeviceComputeCapability(int *major, int *minor, hipDevice_t device);
hipError_t hipExtGetLastError(void);
hipError_t hipProfilerStart(void);
hipError_t hipProfilerStop(void);
hipError_t hipExtMallocWithFlags(void **address, size_t size, unsigned flags);
hipError_t hipMemGetAddressRange(hipDeviceptr_t *start, size_t *size, hipDeviceptr_t address);
hipError_t hipMemsetD8(hipDeviceptr_t to, unsigned char value, size_t count);
hipError_t hipMemsetD16(hipDeviceptr_t to, unsigned short value, size_t count);
hipError_t hipMemsetD32(hipDeviceptr_t to, int value, size_t count);
hipError_t hipMemsetD8Async(hipDeviceptr_t to, unsigned char value, size_t count, hipStream_t stream __GANTRY_OR(0));
hipError_t hipMemsetD16Async(hipDeviceptr_t to, unsigned short value, size_t count, hipStream_t stream __GANTRY_OR(0));
hipError_t hipMemsetD32Async(hipDeviceptr_t to, int value, size_t count, hipStream_t stream __GANTRY_OR(0));
hipError_t hipHostMalloc(void **address, size_t size, unsigned flags);
hipError_t hipHostFree(void *address);
hipError_t hipMemcpyWithStream(void *to, const void *from, size_t size, hipMemcpyKind kind, hipStream_t stream);
hipError_t hipMemcpyHtoD(hipDeviceptr_t to, void *from, size_t size);
hipError_t hipMemcpyDtoH(void *to, hipDeviceptr_t from, size_t size);
hipError_t hipMemcpyDtoD(hipDeviceptr_t to, hipDeviceptr_t from, size_t size);
hipError_t hipMemcpyHtoDAsync(hipDeviceptr_t to, void *from, size_t size, hipStream_t stream);
hipError_t hipMemcpyDtoHAsync(void *to, hipDeviceptr_t from, size_t size, hipStream_t stream);
hipError_t hipMemcpyDtoDAsync(hipDeviceptr_t to, hipDeviceptr_t from, size_t size, hipStream_t stream);

#ifdef __HIP__
// What clang makes of <<<>>>.
hipError_t __hipPushCallConfiguration(dim3 blocks, dim3 threads, size_t shared = 0, hipStream_t stream = 0);
hipError_t hipLaunchKernel_spt(const void *, dim3, dim3, void **, size_t, hipStream_t);
#endif

#ifdef __cplusplus
}

template <class T> static inline hipError_t hipHostMalloc(T **address, size_t size, unsigned flags = 0) {
  return hipHostMalloc((void **)address, size, flags);
}
#endif
