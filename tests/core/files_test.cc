#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <string>

#include "gtest/gtest.h"
#include "strider/core/io/atomic_file.h"
#include "strider/core/io/user_path.h"
#include "strider/tests/support/status_matchers.h"

namespace strider {
namespace {

namespace fs = std::filesystem;
using test::Fails;

absl::Status Write(const std::string& path, const std::string& text) {
  return WriteFileAtomically(path, [&](std::ostream& out) {
    out << text;
    return absl::OkStatus();
  });
}

std::string Read(const std::string& path) {
  std::ifstream in(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(in), {}};
}

int64_t FilesHere() { return std::distance(fs::directory_iterator("."), {}); }

// Runs each test in an empty folder.
class FilesTest : public testing::Test {
 protected:
  void SetUp() override {
    std::string folder = testing::TempDir() + "filesXXXXXX";
    ASSERT_NE(mkdtemp(folder.data()), nullptr);
    fs::current_path(folder);
  }
};

TEST_F(FilesTest, WritesBytesAndReplacesThemKeepingPermissions) {
  const std::string bytes("a\0\r\n\xff", 5);
  EXPECT_OK(Write("out", bytes));
  EXPECT_EQ(Read("out"), bytes);
  fs::permissions("out", fs::perms::owner_all);
  EXPECT_OK(Write("out", "b"));
  EXPECT_EQ(Read("out"), "b");
  EXPECT_EQ(fs::status("out").permissions(), fs::perms::owner_all);
  EXPECT_EQ(FilesHere(), 1);
}

TEST_F(FilesTest, AFailingWriterLosesNothingAndLeavesNothing) {
  ASSERT_OK(Write("out", "old"));
  for (const char* path : {"out", "new"}) {
    const absl::Status status =
        WriteFileAtomically(path, [](std::ostream& out) {
          out << "half" << std::flush;
          return absl::DataLossError("gave up");
        });
    EXPECT_EQ(status, absl::DataLossError("gave up"));
  }
  EXPECT_EQ(Read("out"), "old");
  EXPECT_EQ(FilesHere(), 1);
}

TEST_F(FilesTest, RunningOutOfRoomLosesNothingAndLeavesNothing) {
  ASSERT_OK(Write("out", "old"));
  std::signal(SIGXFSZ, SIG_IGN);
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit small{.rlim_cur = 10, .rlim_max = usual.rlim_max};
  // One fails when the file is closed, the other while it is written.
  for (const int bytes : {100, 100'000}) {
    ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
    const absl::Status status = Write("out", std::string(bytes, 'x'));
    ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &usual), 0);
    EXPECT_TRUE(Fails(status, "cannot write out", "too large"));
  }
  EXPECT_EQ(Read("out"), "old");
  EXPECT_EQ(FilesHere(), 1);
}

TEST_F(FilesTest, AProcessThatDiesHalfwayLeavesNothing) {
  const int unnamed = open(".", O_TMPFILE | O_WRONLY, 0600);
  if (unnamed < 0) GTEST_SKIP() << "this file system has no unnamed files";
  close(unnamed);
  ASSERT_OK(Write("out", "old"));
  const auto die = [](std::ostream& out) -> absl::Status {
    out << "half" << std::flush;
    std::_Exit(7);
  };
  EXPECT_EXIT(WriteFileAtomically("out", die).IgnoreError(),
              testing::ExitedWithCode(7), "");
  EXPECT_EQ(Read("out"), "old");
  EXPECT_EQ(FilesHere(), 1);
}

TEST_F(FilesTest, NamesAPathThatCannotBeWritten) {
  fs::create_directory("folder");
  fs::create_symlink("loop", "loop");
  EXPECT_TRUE(Fails(Write("no/out", "x"), "no/out", "No such file"));
  EXPECT_TRUE(Fails(Write("folder", "x"), "folder", "Is a directory"));
  EXPECT_TRUE(Fails(Write("loop", "x"), "loop", "symbolic links"));
  EXPECT_TRUE(Fails(Write("", "x"), "cannot write"));
  EXPECT_EQ(FilesHere(), 2);
}

TEST_F(FilesTest, LeavesAReadOnlyFileAlone) {
  ASSERT_OK(Write("out", "old"));
  fs::permissions("out", fs::perms::owner_read);
  if (access("out", W_OK) == 0) GTEST_SKIP() << "root may write anything";
  EXPECT_TRUE(Fails(Write("out", "new"), "out", "Permission denied"));
  EXPECT_EQ(Read("out"), "old");
}

TEST_F(FilesTest, WritesThroughLinksWhetherOrNotTheFileExists) {
  fs::create_directory("folder");
  fs::create_symlink("folder/second", "first");
  fs::create_symlink("out", "folder/second");
  for (const char* text : {"made", "replaced"}) {
    EXPECT_OK(Write("first", text));
    EXPECT_EQ(Read("folder/out"), text);
    EXPECT_TRUE(fs::is_symlink("first") && fs::is_symlink("folder/second"));
  }
}

TEST_F(FilesTest, WritesIntoAPipe) {
  ASSERT_EQ(mkfifo("pipe", 0600), 0);
  const int reader = open("pipe", O_RDONLY | O_NONBLOCK);
  EXPECT_OK(Write("pipe", "abc"));
  char text[8] = {};
  EXPECT_EQ(read(reader, text, sizeof(text) - 1), 3);
  EXPECT_STREQ(text, "abc");
  close(reader);
}

TEST_F(FilesTest, KeepsItsPlaceInRedirectedStandardOutput) {
  std::cout.flush();
  const int usual = dup(STDOUT_FILENO);
  const int log = creat("log", 0600);
  dup2(log, STDOUT_FILENO);
  std::cout << "before ";
  const absl::Status status = Write("/dev/stdout", "file");
  std::cout << " after" << std::flush;
  dup2(usual, STDOUT_FILENO);
  close(usual);
  close(log);
  EXPECT_OK(status);
  EXPECT_EQ(Read("log"), "before file after");
}

TEST_F(FilesTest, EntersTheFolderWhereBazelRunWasTyped) {
  const fs::path start = fs::current_path();
  unsetenv("BUILD_WORKING_DIRECTORY");
  EXPECT_OK(EnterUsersDirectory());
  EXPECT_EQ(fs::current_path(), start);

  const fs::path typed = start / "my files";
  setenv("BUILD_WORKING_DIRECTORY", typed.c_str(), 1);
  EXPECT_TRUE(Fails(EnterUsersDirectory(), typed.string()));
  fs::create_directory(typed);
  EXPECT_OK(EnterUsersDirectory());
  EXPECT_EQ(fs::current_path(), typed);
}

}  // namespace
}  // namespace strider
