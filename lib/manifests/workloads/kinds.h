// The readers of the kinds that are made from pod templates. Each says only where its templates and
// counts are. To add a kind, write one and list it in templated.cc.
#pragma once

#include <vector>

#include "lib/manifests/common/blueprint.h"
#include "lib/manifests/common/object.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

using Blueprints = std::vector<Blueprint>;

Blueprints ReadJob(Source& source);
Blueprints ReadCronJob(Source& source);
Blueprints ReadReplicas(Source& source);  // a Deployment, ReplicaSet or StatefulSet
Blueprints ReadJobSet(Source& source);
Blueprints ReadLeaderWorkerSet(Source& source);
Blueprints ReadKubeflowJob(Source& source);
Blueprints ReadTrainJob(Source& source);
Blueprints ReadRay(Source& source);
Blueprints ReadDynamoGraph(Source& source);

// Returns the gang of a JobSet's spec, which a TrainJob has too. `annotations` are the set's.
Blueprint ReadJobSetSpec(const Field& spec, const Field& annotations, Source& source);

inline constexpr const char* kCompletionIndexLabel = "batch.kubernetes.io/job-completion-index";

}  // namespace gangfit::manifests
