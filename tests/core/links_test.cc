#include "gangfit/links.h"

#include <string>
#include <vector>

#include "tests/support/catch.h"
#include "tests/support/must.h"

namespace gangfit::test {
namespace {

using Links = std::vector<DeviceLink>;

std::string Refusal(const std::string& text, const std::vector<std::string>& ids = {"a", "b"}) {
  const absl::Status status = ParseLinkMatrix(text, ids).status();
  REQUIRE(absl::IsInvalidArgument(status));
  const std::string message(status.message());
  REQUIRE(message.starts_with("link matrix: "));
  return message.substr(message.find(':') + 2);
}

TEST_CASE("Each kind of link has its score") {
  const Links links = Must(ParseLinkMatrix(R"(
           GPU0  GPU1  GPU2  GPU3
     GPU0   X    SYS   NODE  PHB
     GPU1  SOC    X    PXB   PIX
     GPU2  NODE  PXB    X    NV12
     GPU3  PHB   PIX   NV12   X)",
                                           {"d", "c", "b", "a"}));
  CHECK(links == Links{{"d", "c", 10},
                       {"d", "b", 20},
                       {"d", "a", 30},
                       {"c", "b", 40},
                       {"c", "a", 50},
                       {"b", "a", 1200}});
  CHECK(Must(ParseLinkMatrix("\tGPU0\tCPU Affinity\nGPU0\t X \t0-7\n", {"a"})).empty());
}

TEST_CASE("A link matrix is read however it was pasted") {
  const std::vector<std::string> pastes = {
      "\tGPU0\tGPU1\r\nGPU0\t X \tNV2\r\n\r\nGPU1\tNV2\t X \r\n",
      "\t\x1b[4mGPU0\tGPU1\x1b[0m\nGPU0\t X \tNV2\nGPU1\tNV2\t X ",
      "[4mGPU0 GPU1[0m\nGPU0 X NV2\nGPU1 NV2 X",
      "GPU0\u00a0GPU1\nGPU0\u00a0 X\u00a0NV2\nGPU1 NV2 X",
      "mlx5_1 GPU1 GPU0\nmlx5_1 X PIX SYS\nGPU1 PIX X NV2\nGPU0 SYS NV2 X",
      R"($ nvidia-smi topo -m
              GPU0  GPU1  NIC0  NIC1  CPU Affinity  NUMA Affinity  GPU NUMA ID
        GPU0   X    NV2   PIX   SYS   0-3,8-11      0              N/A
        GPU1  NV2    X    SYS
        NIC0  PIX

        Legend:
          X    = Self
          NV#  = Some NVLinks)"};
  for (const std::string& paste : pastes) {
    CAPTURE(paste);
    CHECK(Must(ParseLinkMatrix(paste, {"a", "b"})) == Links{{"a", "b", 200}});
  }
}

TEST_CASE("A refused link matrix names the line, the cell and the cause") {
  const std::string top = "GPU0 GPU1\nGPU0 X PIX\n";
  CHECK(Refusal("") == R"(no line has the heading "GPU0")");
  CHECK(Refusal("GPU0 X PIX") == "line 1, cell GPU0: this row comes before the header");
  CHECK(Refusal("GPU0 GPU0") == "line 1, cell GPU0: the column is repeated");
  CHECK(Refusal(top) == "line 1, cell GPU1: this column has no row");
  CHECK(Refusal(top + "GPU2 PIX X") == "line 3, cell GPU2: this row has no column");
  CHECK(Refusal(top + "GPU0 X PIX") == "line 3, cell GPU0: the row is repeated");
  CHECK(Refusal(top + "GPU1 PIX") == "line 3, cell GPU1/GPU1: the row ends before it");
  CHECK(Refusal(top + "GPU1 PIX PIX") == R"(line 3, cell GPU1/GPU1: "PIX" should be "X")");
  CHECK(Refusal(top + "GPU1 SYS X") ==
        R"(line 3, cell GPU1/GPU0: "SYS" differs from cell GPU0/GPU1)");
  for (const char* cell : {"X", "NV", "NV0", "NV-1", "NV2x", "NV99999999999", "pix"}) {
    CHECK(Refusal(top + "GPU1 " + cell + " X") ==
          std::string(R"(line 3, cell GPU1/GPU0: ")") + cell + R"(" is not a kind of link)");
  }
}

TEST_CASE("A link matrix needs one id for each GPU") {
  const std::string text = "GPU0 GPU1\nGPU0 X PIX\nGPU1 PIX X";
  CHECK(Refusal(text, {"a"}) == "line 1, cell GPU1: it has no id, of 1 given");
  CHECK(Refusal(text, {"a", "b", "c"}) == R"(line 1, cell GPU2: no column for the id "c")");
  CHECK(Refusal(text, {"a", "a"}) == R"(the id "a" of GPU1 is repeated)");
  CHECK(Refusal(text, {"a", ""}) == "the id of GPU1 is empty");
  CHECK(Refusal(text, std::vector<std::string>(1025)).find("limit") != std::string::npos);
}

}  // namespace
}  // namespace gangfit::test
