#include "core/distributed/shard.hpp"
#include "plugins/mpi/communicator.hpp"
#include "qferry/mpi.hpp"

namespace qferry::mpi {

Device local_device(MPI_Comm communicator) {
  MpiCommunicator comm{communicator};
  return detail::local_device(comm);
}

Array encode_shard(MPI_Comm communicator, const Stream& stream, const ConstView& samples,
                   const Encoding& encoding, const EncodeOptions& options) {
  MpiCommunicator comm{communicator};
  return detail::encode_shard(comm, stream, samples, std::nullopt, encoding, options).value();
}

void encode_shard_into(MPI_Comm communicator, const Stream& stream, const ConstView& samples,
                       const View& shard, const Encoding& encoding) {
  MpiCommunicator comm{communicator};
  detail::encode_shard(comm, stream, samples, shard, encoding, {});
}

}  // namespace qferry::mpi
