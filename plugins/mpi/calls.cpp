#include "plugins/mpi/communicator.hpp"
#include "qferry/mpi.hpp"

namespace qferry::mpi {

Device local_device(MPI_Comm communicator) {
  MpiCommunicator comm{communicator};
  return comm.local_device();
}

Array encode_shard(MPI_Comm communicator, const Stream& stream, const ConstView& samples,
                   const Encoding& encoding, const EncodeOptions& options) {
  MpiCommunicator comm{communicator};
  return qferry::encode_shard(comm, stream, samples, encoding, options);
}

void encode_shard_into(MPI_Comm communicator, const Stream& stream, const ConstView& samples,
                       const View& shard, const Encoding& encoding) {
  MpiCommunicator comm{communicator};
  qferry::encode_shard_into(comm, stream, samples, shard, encoding);
}

}  // namespace qferry::mpi
