#include "base/number_table.h"
#include "base/text.h"
#include "support.h"

namespace offramp {
namespace {

using testing::ElementsAre;

TEST(NaturalOrder, CountsLikePeople) {
  std::vector<std::string> names{"b", "10.jpg", "2.JPG", "a10", "A9", "02b", "99999999999999999999999"};
  std::sort(names.begin(), names.end(), natural_less);
  EXPECT_THAT(names, ElementsAre("2.JPG", "02b", "10.jpg", "99999999999999999999999", "A9", "a10", "b"));
}

TEST(Urls, LoseTheirPasswords) {
  EXPECT_EQ(without_password("https://me:p@ss@host/a"), "https://host/a");
  EXPECT_EQ(without_password("clips/a@b.mp4"), "clips/a@b.mp4");
}

TEST(NumberTable, ReadsTheSameNumbersHoweverTheyWereSaved) {
  const ScratchFolder folder;
  for (const char* text : {"1,0.5\n2,-3\n", "\uFEFF1,0.5\r\n2,-3", "1,0.5\r2,-3\r", "1;0,5\n2;-3;;\n;;\n",
                           "Export of 2 rows\n\nA\tB\n1\t0,5\n2\t-3\n", "# note\n 1   .5 \n+2 -3e0\n",
                           "\"a\",\"b\"\n\"1\",\"0,5\"\n\"a\",\"b\"\n2.0, -3\n"}) {
    const NumberTable table = NumberTable::read(folder.write("table.csv", text));
    ASSERT_EQ(table.rows.size(), 2) << text;
    EXPECT_THAT(table.rows[0].values, ElementsAre(1, 0.5)) << text;
    EXPECT_THAT(table.rows[1].values, ElementsAre(2, -3)) << text;
  }
}

TEST(NumberTable, NamesWhatItCannotRead) {
  const ScratchFolder folder;
  const auto reading = [&](const std::string& text) {
    return [&folder, text] {
      const NumberTable table = NumberTable::read(folder.write("t.csv", text));
      table.at(table.rows.back(), 1);
    };
  };
  EXPECT_THAT(reading("1,2\n3,x\n"), fails_with<InputError>("line 2: 'x'"));
  EXPECT_THAT(reading("1;1,234\n"), fails_with<InputError>("'1,234'"));
  EXPECT_THAT(reading(std::string("\xFF\xFE"
                                  "1\0",
                                  4)),
              fails_with<InputError>("UTF-16"));
  EXPECT_THAT(reading(""), fails_with<InputError>("empty"));
  EXPECT_THAT(reading("a,b\n"), fails_with<InputError>("no rows"));
}

TEST(AtomicFile, KeepsTheOldFileUntilCommitted) {
  const ScratchFolder folder;
  const fs::path path = folder.write("out", "old");
  {
    AtomicFile abandoned(path);
    abandoned.write("new");
  }
  EXPECT_EQ(MappedFile(path).text(), "old");
  write_file(path, "new");
  EXPECT_EQ(MappedFile(path).text(), "new");
  EXPECT_EQ(folder.file_count(), 1);
}

TEST(AtomicFile, WritesThroughALink) {
  const ScratchFolder folder;
  fs::create_symlink(folder.write("target", "old"), folder / "link");
  write_file(folder / "link", "new");
  EXPECT_EQ(MappedFile(folder / "target").text(), "new");
}

}  // namespace
}  // namespace offramp
