#include "broker/rest/request_parser.h"

#include <gtest/gtest.h>

#include "absl/strings/str_split.h"
#include "broker/rules/test_support.h"

namespace tidings {
namespace {

const std::string kChunkedHead = "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";

// Gives the bytes to a parser in pieces, until it fails or has a request.
absl::StatusOr<HttpRequest> Parse(absl::string_view bytes, size_t piece_size = 64 << 10) {
  RequestParser parser;
  for (const absl::string_view piece : absl::StrSplit(bytes, absl::ByLength(piece_size))) {
    parser.Add(piece);
    if (absl::Status status = parser.Parse(); !status.ok()) return status;
    if (parser.is_complete()) return parser.Take();
  }
  return absl::UnknownError("it wants more");
}

std::string Repeated(absl::string_view text, size_t count) {
  std::string all;
  while (count-- > 0) absl::StrAppend(&all, text);
  return all;
}

TEST(RequestParser, JoinsChunksAndRepeatedHeaders) {
  const auto request = Parse(
      "PUT /a?b HTTP/1.1\r\nX-A: 1\r\nx-a: 2\r\nTransfer-Encoding: Chunked\r\n\r\n"
      "1\r\n{\r\n1;x=y\r\n}\r\n0\r\n\r\n",
      1);

  ASSERT_TRUE(Passes(request));
  EXPECT_EQ(request->method, "PUT");
  EXPECT_EQ(request->target, "/a?b");
  EXPECT_EQ(request->headers.at("x-a"), "1, 2");
  EXPECT_EQ(request->body, "{}");
}

TEST(RequestParser, EmptyChunkedBodyMayArriveInPieces) {
  EXPECT_TRUE(Passes(Parse(kChunkedHead + "0\r\n\r\n", 1)));
}

TEST(RequestParser, KeepsWhatFollowsARequestForTheNext) {
  RequestParser parser;
  parser.Add("POST /1 HTTP/1.1\r\nContent-Length: 1\r\n\r\nx\r\nGET /2 HTTP/1.0\r\n\r\n");

  ASSERT_TRUE(Passes(parser.Parse()));
  EXPECT_TRUE(parser.keeps_alive());
  EXPECT_EQ(parser.Take().body, "x");
  ASSERT_TRUE(Passes(parser.Parse()));
  EXPECT_FALSE(parser.keeps_alive());
  EXPECT_EQ(parser.Take().target, "/2");
  EXPECT_FALSE(parser.has_begun());
}

TEST(RequestParser, HeadIsLimitedHoweverItArrives) {
  const auto head = [](size_t size) {
    const std::string start =
        "GET / HTTP/1.1\r\n" + Repeated("a: " + std::string(315, '1') + "\r\n", 99) + "b: ";
    return start + std::string(size - start.size() - 4, 'x') + "\r\n\r\n";
  };
  for (const size_t piece_size : {1, 8, 9, 64 << 10}) {
    EXPECT_TRUE(Passes(Parse(head(kMaxHeadBytes), piece_size)));
    EXPECT_TRUE(Fails(Parse(head(kMaxHeadBytes + 1), piece_size), "headers are larger"));
  }
  EXPECT_TRUE(Fails(Parse("GET /" + std::string(kMaxHeadBytes, 'x')), "headers are larger"));
}

TEST(RequestParser, NumberOfHeadersIsLimited) {
  const auto with = [](int count) {
    return "GET / HTTP/1.1\r\n" + Repeated("a:\r\n", count) + "\r\n";
  };
  EXPECT_TRUE(Passes(Parse(with(100))));
  EXPECT_TRUE(Fails(Parse(with(101)), "more than 100 headers"));
}

TEST(RequestParser, BodyIsRefusedAsSoonAsItsSizeIsKnown) {
  EXPECT_TRUE(Fails(Parse("PUT / HTTP/1.1\r\nContent-Length: 10485761\r\n\r\n"), "body is larger"));
  EXPECT_TRUE(Fails(Parse(kChunkedHead + "1\r\nx\r\na00000\r\n"), "body is larger"));
}

TEST(RequestParser, FramingOfChunksIsLimited) {
  const std::string chunk = "1;" + std::string(30'000, 'e') + "\r\nx\r\n";
  EXPECT_TRUE(Fails(Parse(kChunkedHead + Repeated(chunk, 710)), "body is larger"));
  EXPECT_TRUE(Fails(Parse(kChunkedHead + "0\r\n" + Repeated("a: b\r\n", 6000)), "too long"));
  EXPECT_TRUE(
      Fails(Parse(kChunkedHead + "0\r\na: " + std::string(70'000, 'b') + "\r\n\r\n", 1 << 20),
            "too long"));
}

TEST(RequestParser, BodyOfUncertainLengthIsRefused) {
  for (const char* headers : {"Transfer-Encoding: gzip", "Transfer-Encoding: gzip, chunked",
                              "Content-Length: 1\r\nTransfer-Encoding: chunked",
                              "Content-Length: 1\r\nContent-Length: 2", "Content-Length: -1"}) {
    EXPECT_TRUE(
        Fails(Parse(absl::StrCat("PUT / HTTP/1.1\r\n", headers, "\r\n\r\n")), "not valid HTTP/1.1"))
        << headers;
  }
}

}  // namespace
}  // namespace tidings
