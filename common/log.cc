#include "common/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <memory>
#include <nlohmann/json.hpp>

#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "common/quote.h"

namespace tidings {
namespace {

struct Level {
  const char* name;
  spdlog::level::level_enum severity;
};

constexpr Level kDebug{"debug", spdlog::level::debug};
constexpr Level kInfo{"info", spdlog::level::info};
constexpr Level kWarning{"warning", spdlog::level::warn};
constexpr Level kError{"error", spdlog::level::err};

// Never destroyed, since other threads may still log while the process exits.
spdlog::logger& Logger() {
  static spdlog::logger* const kLogger = [] {
    auto* logger = new spdlog::logger("", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    logger->set_pattern("%v");
    return logger;
  }();
  return *kLogger;
}

void Log(Level level, absl::string_view message, std::initializer_list<LogField> fields) {
  if (!Logger().should_log(level.severity)) return;
  nlohmann::ordered_json line;
  line["time"] = absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone());
  line["level"] = level.name;
  line["message"] = std::string(message);
  for (const LogField& field : fields) line.emplace(std::string(field.key), field.value);
  const std::string text = line.dump(/*indent=*/-1, ' ', /*ensure_ascii=*/false,
                                     nlohmann::ordered_json::error_handler_t::replace);
  Logger().log(level.severity, spdlog::string_view_t(text));
}

}  // namespace

absl::Status SetLogLevel(absl::string_view level) {
  for (const Level& known : std::array{kDebug, kInfo, kWarning, kError}) {
    if (level == known.name) {
      Logger().set_level(known.severity);
      return absl::OkStatus();
    }
  }
  return absl::InvalidArgumentError(absl::StrCat("the log level is ", Quote(level),
                                                 "; it must be debug, info, warning or error"));
}

void LogDebug(absl::string_view message, std::initializer_list<LogField> fields) {
  Log(kDebug, message, fields);
}

void LogInfo(absl::string_view message, std::initializer_list<LogField> fields) {
  Log(kInfo, message, fields);
}

void LogWarning(absl::string_view message, std::initializer_list<LogField> fields) {
  Log(kWarning, message, fields);
}

void LogError(absl::string_view message, std::initializer_list<LogField> fields) {
  Log(kError, message, fields);
}

}  // namespace tidings
