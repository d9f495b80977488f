// The part of CANN's libascendcl.so that the probe calls, and a way for a kernel to leave an error there.

#include <cstdlib>
#include <cstring>

namespace {
thread_local const char* recent_error = nullptr;
}

extern "C" {

void SimulateError(const char* text) { recent_error = text; }

const char* aclGetRecentErrMsg() {
  const char* text = recent_error;
  recent_error = nullptr;
  return text;
}

int aclsysGetCANNVersion(int, char* version) {
  const char* simulated = std::getenv("SIMULATED_CANN");
  if (simulated) std::strcpy(version, simulated);
  return simulated ? 0 : 100003;
}
}
