// `save` and `load`. The Python suite exchanges files with NumPy.

#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "on_devices.h"

namespace striate {
namespace {

namespace fs = std::filesystem;
using test::counting;
using test::Integers;
using test::integers;
using test::message_of;
using test::read_file;
using test::write_file;
using testing::IsSubstring;

class FilesTest : public test::OnDevices {};
STRIATE_TEST_ON_DEVICES(FilesTest);

/// A file of format 1.0.
std::string npy(const std::string& header, const std::string& data = "") {
  return "\x93NUMPY" +
         std::string{1, 0, static_cast<char>(header.size()),
                     static_cast<char>(header.size() >> 8)} +
         header + data;
}

std::string header_of(const std::string& description, const std::string& shape) {
  return "{'descr': " + description + ", 'fortran_order': False, 'shape': " + shape + ", }\n";
}

TEST_P(FilesTest, KeepsValuesShapeAndOrder) {
  const Array a = counting({2, 3, 4});
  for (const Array& x : {a, transpose(a), a(all, slice({}, {}, -2)), a(1, 1, 1), a(slice(0, 0)),
                         broadcast_to(a(0, 0), {2, 4}), a * 2}) {
    save(root / "x", x);
    const Array loaded = load(root / "x");
    EXPECT_EQ(loaded.dtype(), DType::Int32);
    EXPECT_EQ(loaded.device(), device);
    EXPECT_EQ(loaded.shape(), x.shape());
    EXPECT_EQ(integers(loaded), integers(x));
    EXPECT_TRUE(x.flags().f_contiguous ? loaded.flags().f_contiguous : loaded.flags().c_contiguous);
  }
}

TEST_P(FilesTest, LoadsAsTheOptionsSay) {
  const Queue queue;
  save(root / "x", counting({2, 2}), {.queue = queue});
  const Array loaded =
      load(root / "x", {.dtype = DType::Float32, .order = Order::F, .queue = queue});
  EXPECT_EQ(loaded.strides(), Dims({4, 8}));
  EXPECT_EQ((loaded / 2).to_vector<float>(), std::vector<float>({0, 0.5, 1, 1.5}));
  EXPECT_EQ(load(root / "x", {.device = "cpu"}).device(), Device("cpu"));
}

TEST_P(FilesTest, ReadsOtherWritersHeaders) {
  const std::string data{0, 1, 1, 0, 9};
  write_file(root / "x", npy(R"({"shape":(1L,2L),"fortran_order":True,"descr":">u2"})", data));
  EXPECT_EQ(load(root / "x").shape(), Shape({1, 2}));
  EXPECT_EQ(integers(load(root / "x")), Integers({1, 256}));
}

TEST_P(FilesTest, RefusesDamagedFiles) {
  std::string many_axes = "(";
  for (int axis = 0; axis < 33; ++axis) many_axes += "1,";
  const std::pair<std::string, const char*> cases[] = {
      {"", "it is empty"},
      {"1,2,3\n4,5,6\n", "not a .npy file"},
      {"PK\x03\x04", "archive"},
      {"\x93NUMPY\x04\x01", "format 4.1"},
      {std::string("\x93NUMPY\x02\0\xff\xff\xff\xff", 12), "claims 4294967295 bytes"},
      {npy(header_of("'<f8'", "(3,)"), std::string(23, 0)), "needs 3 elements, not 2"},
      {npy(header_of("'<c16'", "(1000000000, 100000000)")), "cut short"},
      {npy(header_of("'<f8'", "(4294967296, 4294967296)")), "too big"},
      {npy(header_of("'<f8'", "(99999999999999999999,)")), "expected a length"},
      {npy(header_of("'<f8'", "(-1,)")), "expected a length"},
      {npy(header_of("'<f8'", "(True,)")), "expected a length"},
      {npy(header_of("'<f8'", "(0)")), "expected ','"},
      {npy(header_of("'<f8'", many_axes + ")")), "at most 32 axes"},
      {npy(header_of("'|O'", "()")), "which are '|O'"},
      {npy(header_of("'<f16'", "()")), "which are '<f16'"},
      {npy(header_of("''", "()")), "which are ''"},
      {npy(header_of("'\x1b'", "()")), "expected a string"},
      {npy(header_of("[('x', '<f8')]", "()")), "which are records"},
      {npy(header_of("'<f8'", "(0,)") + "x"), "expected its end"},
      {npy("{'descr': '<f8', 'shape': (0,)}"), "lacks"},
      {npy("{'fortran_order': 1}"), "True or False"},
      {npy("{'strides': (8,)}"), "unknown key 'strides'"},
      {npy("{'descr"), "expected a string"},
  };
  for (const auto& [contents, reason] : cases) {
    write_file(root / "bad.npy", contents);
    const std::string message = message_of<ValueError>([&] { load(root / "bad.npy"); });
    EXPECT_PRED_FORMAT2(IsSubstring, reason, message);
    EXPECT_PRED_FORMAT2(IsSubstring, "bad.npy", message);
  }
}

TEST_P(FilesTest, RefusesEveryTruncation) {
  save(root / "x", counting({3}));
  for (std::uintmax_t size = fs::file_size(root / "x"); size-- > 0;) {
    fs::resize_file(root / "x", size);
    EXPECT_THROW(load(root / "x"), ValueError) << size;
  }
}

TEST_P(FilesTest, ReportsTheSystemsErrors) {
  try {
    load(root / "absent");
    FAIL();
  } catch (const OSError& error) {
    EXPECT_EQ(error.code, std::errc::no_such_file_or_directory);
    EXPECT_PRED_FORMAT2(IsSubstring, "absent", error.what());
  }
  EXPECT_THROW(load(root), OSError);
  EXPECT_THROW(save(root, counting({1})), OSError);
  EXPECT_THROW(save(root / "absent/x", counting({1})), OSError);
}

TEST_P(FilesTest, FailedArrayLeavesTheEarlierFile) {
  const fs::path path = root / "data/x";
  write_file(path, "earlier");
  const Array taken = take(counting({4}), asarray({1, 4}), 0);
  EXPECT_THROW(save(path, taken), IndexError);
  EXPECT_EQ(read_file(path), "earlier");
  EXPECT_EQ(test::count_files(path.parent_path()), 1);
}

TEST_P(FilesTest, ReplacesWhatALinkLeadsToAndKeepsItsPermissions) {
  fs::create_symlink("target", root / "link");
  save(root / "link", counting({1}));
  constexpr fs::perms kept = fs::perms::owner_all | fs::perms::group_read;
  fs::permissions(root / "target", kept);
  save(root / "link", counting({2}));
  EXPECT_TRUE(fs::is_symlink(root / "link"));
  EXPECT_EQ(integers(load(root / "target")), Integers({0, 1}));
  EXPECT_EQ(fs::status(root / "target").permissions(), kept);
}

TEST_P(FilesTest, GoesThroughAPipe) {
  const fs::path pipe = root / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  const Array x = counting({50'000});
  {
    const std::jthread writer([&] { save(pipe, x); });
    EXPECT_EQ(integers(load(pipe)), integers(x));
  }
  const std::jthread writer([&] { write_file(pipe, npy(header_of("'<i2'", "(3,)"), "1234")); });
  EXPECT_PRED_FORMAT2(IsSubstring, "needs 3 elements, not 2",
                      message_of<ValueError>([&] { load(pipe); }));
}

class FailedWriteTest : public test::Sandbox {};

TEST_F(FailedWriteTest, LeavesTheEarlierFile) {
  const fs::path path = root / "data/x";
  write_file(path, "earlier");
  test::in_child([&] {
    const Array x = counting({1 << 19}, {.device = "cpu"});
    std::signal(SIGXFSZ, SIG_IGN);
    const rlimit limit{1 << 20, 1 << 20};
    ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
    EXPECT_PRED_FORMAT2(IsSubstring, "save: cannot write",
                        message_of<OSError>([&] { save(path, x); }));
  });
  EXPECT_EQ(read_file(path), "earlier");
  EXPECT_EQ(test::count_files(path.parent_path()), 1);
}

}  // namespace
}  // namespace striate
