/* The stand-in for CANN's runtime. Device memory is host memory, and all work is finished when its call returns,
 * except a send or a receive between ranks.
 *
 * Every call that needs thought goes to Python through one callback. `stand_in.py` appends a line with one of the
 * macros for each other function that the wheel names.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Integers and pointers arrive in order. Floats travel in other registers, so they shift nothing. */
typedef uint64_t word;
#define EIGHT(prefix, x) prefix x##0, prefix x##1, prefix x##2, prefix x##3, prefix x##4, prefix x##5, prefix x##6, prefix x##7
#define WORDS(prefix) EIGHT(prefix, a), EIGHT(prefix, b), EIGHT(prefix, c), EIGHT(prefix, d), EIGHT(prefix, e), EIGHT(prefix, f)
#define FORWARD(name) word name(WORDS(word)) { word given[] = {WORDS()}; return stand_in_callback(#name, given); }
#define SUCCEED(name) int name(void) { return 0; }

enum { NO_SUCH_CARD = 107001, NO_CONTEXT = 107002, NO_MEMORY = 207001 };
enum { MOST_CARDS = 16, PAGE = 4096, DRIVER_PACKAGE = 7, EVENT_COMPLETE = 1 };

/* Python sets these before torch_npu loads. */
word (*stand_in_callback)(const char *name, word *arguments);
char stand_in_soc[64], stand_in_cann_version[64], stand_in_driver_version[64], stand_in_error[1024];

const char *aclrtGetSocName(void) { return stand_in_soc; }
int aclsysGetVersionStr(const char *package, char *version) {
    strcpy(version, strcmp(package, "driver") ? stand_in_cann_version : stand_in_driver_version);
    return 0;
}
int aclsysGetCANNVersion(int package, char *version) {
    return aclsysGetVersionStr(package == DRIVER_PACKAGE ? "driver" : "", version);
}
const char *aclGetRecentErrMsg(void) {
    static char taken[sizeof stand_in_error];
    strcpy(taken, stand_in_error);
    stand_in_error[0] = 0;
    return taken;
}

/* The attributes are IEEE infinities, bf16 and compiling at run time. The oldest chips lack the first two. */
int stand_in_attributes[] = {1, 1, 1};
int aclGetCannAttributeList(const int **attributes, size_t *count) {
    static const int all[] = {0, 1, 2};
    *attributes = all;
    *count = 3;
    return 0;
}
int aclGetCannAttribute(int attribute, int32_t *value) { *value = stand_in_attributes[attribute % 3]; return 0; }
size_t aclGetCompileoptSize(int option) { return sizeof "disable"; }
int aclGetCompileopt(int option, char *value, size_t size) { strcpy(value, "disable"); return 0; }

/* Each thread has its own current card. A context is its card's index, counted from 1. */
int stand_in_cards = 1;
static __thread int card = -1;
static int is_used[MOST_CARDS];
int aclrtGetDeviceCount(uint32_t *count) { *count = stand_in_cards; return 0; }
int aclrtSetDevice(int index) {
    if (index < 0 || index >= stand_in_cards) return NO_SUCH_CARD;
    is_used[card = index] = 1;
    return 0;
}
int aclrtGetDevice(int *index) { if (card < 0) return NO_CONTEXT; *index = card; return 0; }
int aclrtGetCurrentContext(word *context) { *context = card + 1; return 0; }
int aclrtSetCurrentContext(word context) { card = context - 1; return 0; }
int aclrtGetPrimaryCtxState(int index, uint32_t *flags, int32_t *is_active) {
    *is_active = is_used[(unsigned)index % MOST_CARDS];
    return 0;
}

/* Programs divide by these sizes, so each has a plausible value. They are the same for every chip. */
#define MEMORY ((int64_t)32 << 30)
enum { CUBE_CORES = 20, VECTOR_CORES = 40, L2_BYTES = 192 << 20 };
int aclGetDeviceCapability(uint32_t index, int asked, int64_t *value) {
    *value = asked == 0 ? CUBE_CORES : asked == 1 ? VECTOR_CORES : L2_BYTES;
    return 0;
}
int aclrtGetDeviceResLimit(int index, int is_vector, uint32_t *value) {
    *value = is_vector ? VECTOR_CORES : CUBE_CORES;
    return 0;
}
int aclrtGetDeviceInfo(uint32_t index, int attribute, int64_t *value) {
    enum { AI_CORE_COUNT = 101, CUBE_COUNT = 102, VECTOR_COUNT = 201, MEMORY_SIZE = 301, L2_SIZE = 302 };
    switch (attribute) {
        case AI_CORE_COUNT: case CUBE_COUNT: *value = CUBE_CORES; break;
        case VECTOR_COUNT: *value = VECTOR_CORES; break;
        case MEMORY_SIZE: *value = MEMORY; break;
        case L2_SIZE: *value = L2_BYTES; break;
        default: *value = 0;
    }
    return 0;
}

int aclrtMalloc(void **memory, size_t size) { return posix_memalign(memory, PAGE, size) ? NO_MEMORY : 0; }
int aclrtMallocAlign32(void **memory, size_t size) { return aclrtMalloc(memory, size); }
int aclrtMallocHost(void **memory, size_t size) { return aclrtMalloc(memory, size); }
int aclrtMallocHostWithCfg(void **memory, size_t size) { return aclrtMalloc(memory, size); }
int aclrtFree(void *memory) { free(memory); return 0; }
int aclrtFreeHost(void *memory) { return aclrtFree(memory); }
int aclrtGetMemInfo(int kind, size_t *available, size_t *total) { *available = *total = MEMORY; return 0; }
int aclrtMemcpy(void *to, size_t room, const void *from, size_t size) { memmove(to, from, size); return 0; }
int aclrtMemcpyAsync(void *to, size_t room, const void *from, size_t size) { return aclrtMemcpy(to, room, from, size); }
int aclrtMemcpyAsyncWithCondition(void *to, size_t room, const void *from, size_t size) {
    return aclrtMemcpy(to, room, from, size);
}
int aclrtMemset(void *to, size_t room, int value, size_t size) { memset(to, value, size); return 0; }
int aclrtMemsetAsync(void *to, size_t room, int value, size_t size) { return aclrtMemset(to, room, value, size); }

/* Streams, events and the descriptors of older operators are handles that only have to differ. */
static word new_handle(void) { static word last; return __atomic_add_fetch(&last, 8, __ATOMIC_RELAXED); }
int aclrtCreateStream(word *stream) { *stream = new_handle(); return 0; }
int aclrtCreateStreamWithConfig(word *stream) { return aclrtCreateStream(stream); }
int aclrtCreateEventWithFlag(word *event) { *event = new_handle(); return 0; }
int aclrtCreateEventExWithFlag(word *event) { return aclrtCreateEventWithFlag(event); }
word aclCreateTensorDesc(void) { return new_handle(); }
word aclCreateDataBuffer(void) { return new_handle(); }
word aclopCreateAttr(void) { return new_handle(); }
int aclrtQueryEventStatus(word event, int *status) { *status = EVENT_COMPLETE; return 0; }
int aclrtStreamQuery(word stream, int *status) { *status = 0; return 0; }
int aclrtEventElapsedTime(float *milliseconds) { *milliseconds = 1; return 0; } /* Programs divide by it. */
int aclrtLaunchHostFunc(word stream, void (*function)(void *), void *argument) { function(argument); return 0; }
int aclmdlRICaptureGetInfo(word stream, int *status) { *status = 0; return 0; }

/* Python hears of these only while a send or a receive is under way, since they may have to wait for it. */
int stand_in_transfers;
#define WHILE_TRANSFERRING(name) word name(word a, word b) { \
    word given[] = {a, b}; \
    return stand_in_transfers ? stand_in_callback(#name, given) : 0; \
}
