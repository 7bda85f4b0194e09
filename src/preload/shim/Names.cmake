# Lists the functions of CUDA's runtime and driver, from the toolkit that Heddle is built with.

# CUDA 12 has these too.
set(names
    cudaGetDeviceProperties_v2 cudaMemAdvise_v2 cudaMemPrefetchAsync_v2 cudaEventElapsedTime_v2
    cudaStreamGetCaptureInfo_v2 cudaStreamGetCaptureInfo_v3 cudaStreamUpdateCaptureDependencies_v2
    cudaGraphAddDependencies_v2 cudaGraphAddNode_v2 cudaGraphGetEdges_v2
    cudaGraphNodeGetDependencies_v2 cudaGraphNodeGetDependentNodes_v2 cudaGraphRemoveDependencies_v2
    cudaSignalExternalSemaphoresAsync_v2 cudaWaitExternalSemaphoresAsync_v2
    cudaMemPrefetchAsync_v2_ptsz cudaStreamGetCaptureInfo_v2_ptsz cudaStreamGetCaptureInfo_v3_ptsz
    cudaStreamUpdateCaptureDependencies_v2_ptsz cudaSignalExternalSemaphoresAsync_v2_ptsz
    cudaWaitExternalSemaphoresAsync_v2_ptsz cudaLaunchCooperativeKernelMultiDevice
    cudaSetDoubleForDevice cudaSetDoubleForHost cudaThreadExit cudaThreadGetCacheConfig
    cudaThreadGetLimit cudaThreadSetCacheConfig cudaThreadSetLimit cudaThreadSynchronize)

find_file(runtime libcudart.so.13 PATHS ${HEDDLE_CUDA_ROOT} PATH_SUFFIXES lib64 lib NO_DEFAULT_PATH
          NO_CACHE REQUIRED)
execute_process(COMMAND ${CMAKE_NM} --dynamic --defined-only ${runtime} OUTPUT_VARIABLE exports
                COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " _*cuda[A-Za-z0-9_]+" found "${exports}")
list(TRANSFORM found STRIP)
list(APPEND names ${found})

# A toolkit need not have the driver's library. Its header spells each name, and marks those that
# have a twin for per-thread streams.
file(READ ${HEDDLE_CUDA_ROOT}/include/cuda.h header)
foreach(more cudaGL.h cudaEGL.h cudaVDPAU.h)
    if(EXISTS ${HEDDLE_CUDA_ROOT}/include/${more})
        file(READ ${HEDDLE_CUDA_ROOT}/include/${more} text)
        string(APPEND header "${text}")
    endif()
endforeach()
list(APPEND names cuProfilerInitialize cuProfilerStart cuProfilerStop)
string(REGEX MATCHALL "CUDAAPI[ \n]+cu[A-Z][A-Za-z0-9_]+|cu[A-Z][A-Za-z0-9]+_v[0-9]" found "${header}")
list(TRANSFORM found REPLACE "CUDAAPI[ \n]+" "")
list(APPEND names ${found})
foreach(suffix ptds ptsz)
    string(TOUPPER ${suffix} marker)
    string(REGEX MATCHALL "API_${marker}\\(cu[A-Z][A-Za-z0-9_]+" found "${header}")
    list(TRANSFORM found REPLACE ".*\\((.*)" "\\1_${suffix}")
    list(APPEND names ${found})
endforeach()

# For the hooks in python/hooks.
list(APPEND names heddleDescribeKernel)

list(REMOVE_DUPLICATES names)
list(SORT names)
list(JOIN names "\nentry " lines)
file(CONFIGURE OUTPUT names.inc CONTENT "entry ${lines}\n")
