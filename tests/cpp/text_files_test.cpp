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

using Rows = std::vector<std::vector<double>>;

Rows rows_of(const std::string& text, const std::string& needed_column = "") {
  const ScratchFolder folder;
  Rows rows;
  const auto add = [&](const NumberTable& row) { rows.push_back({row.at(0), row.at(1)}); };
  NumberTable::read(folder.write("table.csv", text), add, needed_column);
  return rows;
}

TEST(NumberTable, ReadsTheSameNumbersHoweverTheyWereSaved) {
  for (const char* text : {"1,0.5\n2,-3\n", "\uFEFF1,0.5\r\n2,-3", "1,0.5\r2,-3\r", "1;0,5\n2;-3;;\n;;\n",
                           "Export of 2 rows\n\nA\tB\n1\t0,5\n2\t-3\n", "# note\n 1   .5 \n+2 -3e0\n",
                           "\"a\",\"b\"\n\"1\",\"0,5\"\n\"a\",\"b\"\n2.0, -3\n", "1 0,5\n2\t-3\n",
                           "\uFEFFa,b\n1,0.5\n\uFEFFa,b\n2,-3\n", "Site,H\xF6he\nRows,2\n1,0.5\n2,-3\n",
                           "2 cameras\n1,0.5,a;b\n2,-3,\"c\td\"\n", "sep=;\n1;0,5\n\"# a note\"\n2;-3\n"}) {
    EXPECT_EQ(rows_of(text), (Rows{{1, 0.5}, {2, -3}})) << text;
  }
}

TEST(NumberTable, StartsBelowTheHeaderThatHasTheNeededColumn) {
  for (const char* text : {"Runs,3,4\n5,6\nSize 1,Size 2\n1,0.5\n", "# size_1 size_2\n1 0.5\n",
                           "SIZE_1;SIZE_2;Note, long\n1;0,5;a, b\n"}) {
    EXPECT_EQ(rows_of(text, "size_1"), (Rows{{1, 0.5}})) << text;
  }
  EXPECT_THAT([] { rows_of("a,b\n1,2\n", "size_1"); }, fails_with<InputError>("the column size_1"));
}

TEST(NumberTable, TakesTheDecimalMarkFromTheWholeFile) {
  EXPECT_EQ(rows_of("1;32,913\n2;88,7\n"), (Rows{{1, 32.913}, {2, 88.7}}));
  EXPECT_EQ(rows_of("1\t32.913\n2\t88.7\n"), (Rows{{1, 32.913}, {2, 88.7}}));
  EXPECT_THAT([] { rows_of("1;-132,913\n2;88.7\n"); }, fails_with<InputError>("line 1: '-132,913' could be"));
  EXPECT_THAT([] { rows_of("1;1.000\n2;88,7\n"); }, fails_with<InputError>("line 1: '1.000' could be"));
}

TEST(NumberTable, NamesWhatItCannotRead) {
  const auto reading = [](const std::string& text) { return [text] { rows_of(text); }; };
  EXPECT_THAT(reading("1,2\n3,x\n"), fails_with<InputError>("line 2: 'x'"));
  EXPECT_THAT(reading("ca. 1,2,3\n4,5,6\n"), fails_with<InputError>("line 1: 'ca. 1'"));
  EXPECT_THAT(reading("1;2\n#NV;3\n"), fails_with<InputError>("line 2: '#NV'"));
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
