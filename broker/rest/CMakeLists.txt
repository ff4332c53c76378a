tidings_library(broker_rest
  SOURCES field_text.cc json_reader.cc json_writer.cc request_parser.cc response_head.cc routes.cc
          transcoder.cc url.cc
  DEPS pubsub_proto tidings_common)
target_link_libraries(broker_rest PRIVATE broker_inflate Boost::headers simdjson::simdjson)

tidings_test(broker_rest_test
  SOURCES json_test.cc request_parser_test.cc transcoder_test.cc
  DEPS broker_rest)
