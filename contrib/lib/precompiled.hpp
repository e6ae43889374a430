// What contrib/check's debug build precompiles, and includes ahead of every C++ source. The release build and
// the linters do without it, and so still find a missing include.
#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <sstream>
#include <string>
#include <thread>
#include <unordered_map>
#include <variant>
#include <vector>

#ifdef GTEST_HAS_PTHREAD
#include <gtest/gtest.h>
#endif
