/* A libcuda with no GPU, which only pretends to load kernels. That lets the real cuDNN finish a
 * plan for a GPU that is described to it. */

enum { SUCCESS, NO_DEVICE = 100 };

static int succeed(void)
{
    return SUCCESS;
}

static int find_no_device(void)
{
    return NO_DEVICE;
}

static int make_handle(void **handle)
{
    static char object;
    *handle = &object;
    return SUCCESS;
}

#define SAME_AS(function, name) extern __typeof__(function)(name) __attribute__((alias(#function)))

SAME_AS(make_handle, cuLibraryLoadData);
SAME_AS(make_handle, cuLibraryGetKernel);
SAME_AS(succeed, cuLibraryUnload);
SAME_AS(succeed, cuKernelGetAttribute);
SAME_AS(succeed, cuKernelSetAttribute);

/* cuDNN needs these to exist. */
SAME_AS(find_no_device, cuGetErrorString);
SAME_AS(find_no_device, cuModuleGetFunction);
SAME_AS(find_no_device, cuModuleLoadData);
SAME_AS(find_no_device, cuModuleUnload);
SAME_AS(find_no_device, cuTensorMapEncodeIm2col);
SAME_AS(find_no_device, cuTensorMapEncodeTiled);
SAME_AS(find_no_device, cuCtxGetCurrent);
SAME_AS(find_no_device, cuCtxGetLimit);
SAME_AS(find_no_device, cuCtxPopCurrent);
SAME_AS(find_no_device, cuCtxPushCurrent);
SAME_AS(find_no_device, cuDeviceGet);
SAME_AS(find_no_device, cuDeviceGetCount);
SAME_AS(find_no_device, cuDriverGetVersion);
SAME_AS(find_no_device, cuGetErrorName);
SAME_AS(find_no_device, cuKernelGetFunction);
SAME_AS(find_no_device, cuLaunchCooperativeKernel);
SAME_AS(find_no_device, cuLaunchKernel);
SAME_AS(find_no_device, cuLaunchKernelEx);
SAME_AS(find_no_device, cuLibraryLoadFromFile);
SAME_AS(find_no_device, cuLinkAddData);
SAME_AS(find_no_device, cuLinkComplete);
SAME_AS(find_no_device, cuLinkCreate);
SAME_AS(find_no_device, cuLinkDestroy);
SAME_AS(find_no_device, cuOccupancyMaxPotentialClusterSize);
SAME_AS(find_no_device, cuStreamGetCtx);
