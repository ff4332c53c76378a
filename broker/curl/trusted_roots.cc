#include "broker/curl/trusted_roots.h"

#include <openssl/err.h>
#include <openssl/x509_vfy.h>

#include "absl/strings/str_cat.h"
#include "common/check.h"
#include "common/quote.h"

namespace tidings {

absl::StatusOr<TrustedRoots> LoadTrustedRoots(const std::string& extra_file) {
  TrustedRoots roots(X509_STORE_new(), X509_STORE_free);
  CHECK(roots != nullptr);
  // As curl has it: an intermediate authority in the file is enough.
  X509_STORE_set_flags(roots.get(), X509_V_FLAG_PARTIAL_CHAIN);
  X509_STORE_set_default_paths(roots.get());
  const bool loaded =
      extra_file.empty() || X509_STORE_load_file(roots.get(), extra_file.c_str()) == 1;
  ERR_clear_error();
  if (loaded) return roots;
  return absl::InvalidArgumentError(absl::StrCat(
      "cannot read certificates from ", Quote(extra_file), "; --push-ca-file takes a PEM file"));
}

}  // namespace tidings
