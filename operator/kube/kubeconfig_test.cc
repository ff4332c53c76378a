#include "operator/kube/kubeconfig.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/check.h"
#include "operator/kube/credentials.h"
#include "operator/kube/subprocess.h"

namespace tidings::kube {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr absl::Time kStart = absl::UnixEpoch();
constexpr char kServer[] = "server: 'https://api.test'";

std::string Config(absl::string_view cluster, absl::string_view user) {
  return absl::StrCat(
      "current-context: x\ncontexts:\n- name: x\n  context: {cluster: c, user: u}\n",
      "clusters:\n- name: c\n  cluster: {", cluster, "}\n", "users:\n- name: u\n  user: {", user,
      "}\n");
}

class Kubeconfig : public ::testing::Test {
 protected:
  Kubeconfig() { CHECK(mkdtemp(folder_.data()) != nullptr); }
  ~Kubeconfig() override { std::filesystem::remove_all(folder_); }

  std::string Write(const std::string& name, const std::string& text) {
    std::string path = folder_ + "/" + name;
    std::ofstream(path) << text;
    return path;
  }

  absl::StatusOr<ClusterConfig> Load(const std::string& text) {
    return LoadKubeconfig({Write("config", text)});
  }

  std::string Error(const std::string& text) { return Load(text).status().ToString(); }

  std::string folder_ = ::testing::TempDir() + "kubeconfig-XXXXXX";
};

TEST_F(Kubeconfig, PathsAreRelativeToTheFileAndDataIsBase64) {
  const ClusterConfig config =
      Load(Config(absl::StrCat(kServer, ", certificate-authority: ca.crt, tls-server-name: api"),
                  "client-certificate-data: Y2VydA==, client-key: /keys/mine"))
          .value();

  EXPECT_EQ(config.certificate_authority.path, folder_ + "/ca.crt");
  EXPECT_EQ(config.tls_server_name, "api");
  EXPECT_EQ(config.client_certificate.Read().value(), "cert");
  EXPECT_EQ(config.client_key.path, "/keys/mine");
}

TEST_F(Kubeconfig, FirstFileToSetANameWins) {
  const std::string first = Write("a", "users: [{name: u, user: {token: one}}]\nclusters: null");
  const std::string second = Write("b", Config(kServer, "token: two"));

  const ClusterConfig config = LoadKubeconfig({Write("empty", ""), first, second}).value();
  EXPECT_EQ(config.token.text, "one");
  EXPECT_EQ(config.server, "https://api.test");
}

TEST_F(Kubeconfig, FileSavedOnWindowsReadsTheSame) {
  const std::string text = absl::StrReplaceAll(Config(kServer, "token: t"), {{"\n", "\r\n"}});

  EXPECT_EQ(Load("\xEF\xBB\xBF" + text).value().token.text, "t");
}

TEST_F(Kubeconfig, WhatIsNotSupportedIsRefusedByName) {
  EXPECT_THAT(Error(Config(kServer, "auth-provider: {name: gcp}")), HasSubstr("auth-provider"));
  EXPECT_THAT(Error(Config(kServer, "as: admin")), HasSubstr("\"as\" is not supported"));
  EXPECT_THAT(Error(Config("server: 'https://[::1]:6443'", "")), HasSubstr("IPv6"));
  EXPECT_THAT(Error(Config(kServer, "password: secret")), Not(HasSubstr("secret")));
  EXPECT_THAT(Error(Config(absl::StrCat(kServer, ", proxy-url: 'socks5://proxy.test'"), "")),
              HasSubstr("proxy-url"));
}

TEST_F(Kubeconfig, MistakesNameTheirCause) {
  EXPECT_THAT(Error(""), HasSubstr("current-context is not set"));
  EXPECT_THAT(Error("current-context: y"), HasSubstr("no context named \"y\""));
  EXPECT_THAT(Error("a: b\nc: [d"), HasSubstr("line"));
  EXPECT_THAT(Error(Config("server: api.test", "")), HasSubstr("must be a URL"));
  EXPECT_THAT(Error(Config(kServer, "client-key: k")), HasSubstr("both client-certificate and"));
  EXPECT_THAT(Error(Config(kServer, "client-key-data: '!'")), HasSubstr("not base64"));
  EXPECT_THAT(LoadKubeconfig({folder_}).status().ToString(), HasSubstr("Is a directory"));
}

TEST_F(Kubeconfig, TokenFileIsReadAgainAfterAMinuteOrA401) {
  Write("token", "one\n");
  Credentials credentials(Load(Config(kServer, "tokenFile: token")).value(), {});
  EXPECT_EQ(credentials.Get(kStart).value().token, "one");

  Write("token", "two");
  EXPECT_EQ(credentials.Get(kStart + absl::Seconds(59)).value().token, "one");
  EXPECT_EQ(credentials.Get(kStart + absl::Seconds(60)).value().token, "two");

  Write("token", "three");
  credentials.Invalidate();
  EXPECT_EQ(credentials.Get(kStart + absl::Seconds(61)).value().token, "three");
}

TEST_F(Kubeconfig, TokenCannotAddAHeader) {
  Credentials credentials(Load(Config(kServer, R"(token: "a\r\nHost: b")")).value(), {});

  EXPECT_TRUE(absl::IsInvalidArgument(credentials.Get(kStart).status()));
}

TEST_F(Kubeconfig, PluginIsRunAgainWhenItsAnswerExpires) {
  const std::string script = Write("plugin", R"sh(echo run >>"$0.log"
    echo '{"status": {"token": "'"$PREFIX$(wc -l <"$0.log")"'",
                      "expirationTimestamp": "1970-01-01T01:00:00Z"}}')sh");
  const std::string user = absl::StrCat("exec: {apiVersion: v1, command: sh, args: [", script,
                                        "], env: [{name: PREFIX, value: t}]}");
  Credentials credentials(Load(Config(kServer, user)).value(), {});

  EXPECT_EQ(credentials.Get(kStart).value().token, "t1");
  EXPECT_EQ(credentials.Get(kStart + absl::Minutes(59)).value().token, "t1");
  EXPECT_EQ(credentials.Get(kStart + absl::Minutes(60)).value().token, "t2");
}

TEST(CaptureOutput, ReportsAProgramThatFailsHangsOrIsMissing) {
  const auto error = [](std::vector<std::string> argv, absl::Duration timeout) {
    return CaptureOutput(std::move(argv), {}, timeout, {}).status().ToString();
  };
  EXPECT_THAT(error({"false"}, absl::Minutes(1)), HasSubstr("failed"));
  EXPECT_THAT(error({"sleep", "60"}, absl::ZeroDuration()), HasSubstr("did not finish"));
  EXPECT_THAT(error({"no-such-plugin"}, absl::Minutes(1)), HasSubstr("cannot run"));
}

TEST(InClusterConfig, UsesTheServiceNameInPlaceOfAnIpv6Literal) {
  EXPECT_EQ(InClusterConfig("10.96.0.1", "443").server, "https://10.96.0.1:443");
  EXPECT_EQ(InClusterConfig("fd00::1", "443").server, "https://kubernetes.default.svc:443");
}

}  // namespace
}  // namespace tidings::kube
