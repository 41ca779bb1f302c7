#include "lib/manifests/dialects.h"

#include "lib/manifests/common/dialect.h"
#include "lib/manifests/grove/pod_clique_set.h"
#include "lib/manifests/grove/pod_gang.h"
#include "lib/manifests/kai/kai.h"
#include "lib/manifests/kubernetes/claims.h"
#include "lib/manifests/kubernetes/lone_pods.h"
#include "lib/manifests/kueue/kueue.h"
#include "lib/manifests/volcano/volcano.h"

namespace gangfit::manifests {

Dialects NewDialects() {
  Dialects dialects;
  dialects.push_back(NewGroveDialect());
  dialects.push_back(NewPodGangDialect());
  dialects.push_back(NewVolcanoDialect());
  dialects.push_back(NewKaiDialect());
  dialects.push_back(NewKueueDialect());
  dialects.push_back(NewLonePodDialect());
  dialects.push_back(NewDraDialect());
  return dialects;
}

}  // namespace gangfit::manifests
