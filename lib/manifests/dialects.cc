#include "lib/manifests/dialects.h"

#include "lib/manifests/common/dialect.h"
#include "lib/manifests/dra/dra.h"
#include "lib/manifests/grove/pod_clique_set.h"
#include "lib/manifests/grove/pod_gang.h"
#include "lib/manifests/kai/kai.h"
#include "lib/manifests/kubernetes/admission.h"
#include "lib/manifests/kubernetes/disruption_budgets.h"
#include "lib/manifests/kubernetes/lone_pods.h"
#include "lib/manifests/kubernetes/pod_groups.h"
#include "lib/manifests/kubernetes/resource_quotas.h"
#include "lib/manifests/kubernetes/volumes.h"
#include "lib/manifests/kueue/kueue.h"
#include "lib/manifests/moves/pod_sorter.h"
#include "lib/manifests/volcano/volcano.h"
#include "lib/manifests/workloads/templated.h"

namespace gangfit::manifests {

void AddDialects(Dialects& dialects) {
  dialects.push_back(NewGroveDialect());
  dialects.push_back(NewPodGangDialect());
  dialects.push_back(NewVolcanoDialect());
  dialects.push_back(NewKaiDialect());
  dialects.push_back(NewPodGroupDialect());
  dialects.push_back(NewTemplatedDialect(&dialects));
  dialects.push_back(NewKueueDialect());
  dialects.push_back(NewLonePodDialect());

  // These add to the gangs of those above.
  dialects.push_back(NewAdmissionDialect());
  dialects.push_back(NewDisruptionBudgetDialect());
  dialects.push_back(NewMovableGangDialect());
  dialects.push_back(NewVolumeDialect());
  dialects.push_back(NewDraDialect());
  dialects.push_back(NewResourceQuotaDialect());
}

}  // namespace gangfit::manifests
