#pragma once

#include <vector>

#include "broker/catalog/catalog.h"

namespace tidings {

// Tells several listeners of each change.
class CatalogListeners final : public CatalogListener {
 public:
  void Add(CatalogListener& listener) { all_.push_back(&listener); }

  void OnPut(const ResourcePtr& resource) override {
    for (CatalogListener* listener : all_) listener->OnPut(resource);
  }
  void OnRemoved(const ResourcePtr& resource) override {
    for (CatalogListener* listener : all_) listener->OnRemoved(resource);
  }

 private:
  std::vector<CatalogListener*> all_;
};

}  // namespace tidings
