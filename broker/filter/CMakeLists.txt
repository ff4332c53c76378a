tidings_library(broker_filter SOURCES field_reader.cc filter.cc parser.cc DEPS tidings_common)

tidings_test(broker_filter_test SOURCES filter_test.cc DEPS broker_filter pubsub_proto)
