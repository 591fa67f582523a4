#include "core/distributed/shard.hpp"
#include "plugins/mpi/communicator.hpp"
#include "qferry/mpi.hpp"

namespace qferry::mpi {

Device local_device(MPI_Comm communicator) {
  MpiTeam team{communicator};
  return detail::local_device(team);
}

Array encode_shard(MPI_Comm communicator, const Stream& stream, const ConstView& samples,
                   const Encoding& encoding, const EncodeOptions& options) {
  MpiTeam team{communicator};
  return detail::encode_shard(team, stream, samples, std::nullopt, encoding, options).value();
}

void encode_shard_into(MPI_Comm communicator, const Stream& stream, const ConstView& samples,
                       const View& shard, const Encoding& encoding) {
  MpiTeam team{communicator};
  detail::encode_shard(team, stream, samples, shard, encoding, {});
}

}  // namespace qferry::mpi
