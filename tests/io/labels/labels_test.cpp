#include <array>

#include "io/arrays/array_writer.hpp"
#include "io/helpers.hpp"
#include "io/labels/label_rows.hpp"
#include "polyad/require.hpp"
#include "support/public_data.hpp"
#include "testing.hpp"

using namespace polyad;
using namespace polyad::testing;
using namespace std::string_literals;

namespace {

ImageSet pictures(const Strings& files, const std::string& source = "photos") {
  ImageSet set({std::ssize(files), 1, 1, 1}, std::vector<std::uint8_t>(files.size()));
  set.files = files;
  set.source = source;
  return set;
}

const Strings three_files{"a/1.png", "a/2.png", "b/3.jpg"};

/// Each attribute with each picture's value, such as "colour: red red -;".
std::string spelled(const Labels& labels) {
  std::string text;
  for (const Attribute& attribute : labels.attributes) {
    text += attribute.name + ':';
    for (const int label : attribute.labels)
      text += ' ' + (label < 0 ? "-" : attribute.values[label]);
    text += ';';
  }
  return text;
}

Labels labels(const std::string& text, const ImageSet& images = pictures(three_files),
              const LabelOptions& options = {}) {
  return labels_from(parse_text_table(Bytes::holding(text), options.format, "l.csv"), images,
                     options);
}

}  // namespace

TEST_CASE("rows meet pictures by their names, however those are spelled", "[io]") {
  for (const char* text : {
           "file,colour\nb/3.jpg,blue\na/1.png,red\na/2.png,red\n",
           "colour;path\nblue;b\\3.JPG\nred;./a/1.png\nred ;/home/me/photos/a/2.png\n",
           "name,colour\n3.jpg,blue\n2.png,red\n1.png,red\n9.png,green\n",
           "id,colour\n3,blue\n2,red\n1,red\n",
           "file,colour\nother/a/1.png,green\nphotos/a/1.png,red\n2.png,red\n3.jpg,blue\n",
           "file,colour\n1.png,red\n2.png,red\n3.jpg,blue\n3.jpg,blue\n",
           "My labels\n\nfile colour\n3.jpg blue\n1.png red\n2.png red\n",
           "colour\nred\nred\nblue\n",
           ",colour,camera\n0,red,x\n1,red,x\n2,blue,x\n",
       }) {
    CAPTURE(text);
    CHECK(spelled(labels(text)) == "colour: red red blue;");
  }
}

TEST_CASE("a shuffled table is never matched by order when it names the pictures", "[io]") {
  const ImageSet padded = pictures({"000.png", "001.png", "002.png"});
  CHECK(spelled(labels(",image_id,c\n0,2,y\n1,0,x\n2,1,x\n", padded, {{"c"}})) == "c: x x y;");
  CHECK(spelled(labels("file,c\np2,y\np0,x\np2,y\n", pictures({"p0.png", "p1.png", "p2.png"}))) ==
        "c: x - y;");
  const std::string strangers = "filename,c\nimg_2,y\nimg_0,x\nimg_1,x\n";
  CHECK_REJECTS(labels(strangers, padded), "'filename'", "--file-column none");
  CHECK(spelled(labels(strangers, padded, {.file_column = "none"})) == "c: y x x;");
  CHECK_REJECTS(labels("id,c\n3,y\n1,x\n2,x\n", padded), "only some");
}

TEST_CASE("a column may be named after one of its values", "[io]") {
  std::string rows;
  for (int pair = 0; pair < 4; ++pair) rows += "left,glasses\nright,bare\n";
  const ImageSet eight({8, 1, 1, 1}, std::vector<std::uint8_t>(8));
  const Labels named = labels("pose,glasses\n" + rows, eight);
  CHECK(named.attributes.at(1).name == "glasses");
  CHECK(named.attributes.at(1).labels == labels(rows, eight).attributes.at(1).labels);
  CHECK(spelled(labels("file,hat\n1.png,hat\n2.png,cap\n3.jpg,hat\n")) == "hat: hat cap hat;");
}

TEST_CASE("values are sorted, and a picture may lack one", "[io]") {
  const Labels sizes = labels("size\n10\n9.0\n1e+01\n");
  CHECK(sizes.attributes[0].values == Strings{"9", "10"});
  CHECK(labels("size\n7\n８\n8\n").attributes[0].values == Strings{"7", "8"});
  CHECK(spelled(labels("file,hat\n1.png,none\n2.png,NA\n")) == "hat: none - -;");
  CHECK(mentions(labels("file,hat\n1.png,none\n2.png,cap\n").warnings,
                 "without a row of labels: b/3.jpg"));
  CHECK(mentions(
      labels("c\nblue\nblue\nblue\nblue\nblue\nbleu\n", pictures(Strings(6, "p"))).warnings,
      "'bleu' of 'c' may be a slip for 'blue'"));
}

TEST_CASE("labels that differ are different", "[io]") {
  const ImageSet six({6, 1, 1, 1}, std::vector<std::uint8_t>(6));
  for (const std::string cells :
       {"a A a A b B", "AA Aa aa AA Aa aa", "a a a a a A", "# #ff0000 # x x #ff0000",
        "red Red red Red red Red", "σ ς σ ς Σ Σ", "a 1 2 3 1 2", "x 1e3 1E3 x 1e3 1E3",
        "- - = = . ."}) {
    CAPTURE(cells);
    std::string text = "c\n" + cells + '\n';
    std::ranges::replace(text, ' ', '\n');
    CHECK(spelled(labels(text, six)) == "c: " + cells + ';');
  }
  CHECK(spelled(labels("key,file\n7,1.png\n#,2.png\n8,3.jpg\n")) == "key: 7 # 8;");
  const std::string large = "\0\0\0\0\0\0\x20\0"s, larger = '\1' + large.substr(1);
  CHECK(labels(npy_header("<i8", {3}) + large + larger + large).attributes[0].values ==
        Strings{"9007199254740992", "9007199254740993"});
  const Labels marks = labels("c\n\"?\"\n\"NA\"\nx\n?\nNA\nx\n", six);
  CHECK(spelled(marks) == "c: ? NA x - - x;");
  CHECK(mentions(marks.warnings, "1 picture has '?' for 'c', which is taken for no label"));
  CHECK(labels("c\nÉ\nE\u0301\né\ne\u0301\na b\na  b\n", six).attributes[0].values.size() == 3);

  const ImageSet glyphs = pictures({"a/1.png", "A/1.png", "NA/1.png"});
  CHECK(spelled(read_labels("", glyphs)) == "label: a A NA;");
  CHECK(spelled(labels("file,c\n./A/1.png,x\n./a/1.png,y\n./NA/1.png,x\n", glyphs)) == "c: y x x;");
}

TEST_CASE("a rare spelling of a word is a slip, unless an option says otherwise", "[io]") {
  const ImageSet seven({7, 1, 1, 1}, std::vector<std::uint8_t>(7));
  const std::string text = "c\nred\nRed.\nred\nred\nred\nred\nblue\n";
  CHECK(labels(text, seven).attributes[0].values == Strings{"blue", "red"});
  CHECK(mentions(labels(text, seven).warnings,
                 "'Red.' beside 'red', taken for one value; --label-case keep"));
  CHECK(labels(text, seven, {.label_case = LabelCase::keep}).attributes[0].values ==
        Strings{"blue", "Red.", "red"});
  const std::string even = "c\nred\nRED\nred\nRED\nred\nred\nblue\n";
  CHECK(mentions(labels(even, seven).warnings, "--label-case ignore"));
  CHECK(labels(even, seven, {.label_case = LabelCase::ignore}).attributes[0].values ==
        Strings{"blue", "red"});
}

TEST_CASE("attributes are chosen by name, or named if the file has none", "[io]") {
  const std::string text = "shape,colour\nbag,red\nbag,blue\nhat,red\n";
  const ImageSet images = pictures(three_files);
  CHECK(spelled(labels(text, images, {{"COLOUR", "shape"}})) ==
        "colour: red blue red;shape: bag bag hat;");
  CHECK(spelled(labels("3.jpg,7\n1.png,5\n2.png,5\n")) == "label: 5 5 7;");
  CHECK(spelled(labels("\0\0\x08\1\0\0\0\3\5\5\7"s, images, {{"digit"}})) == "digit: 5 5 7;");
  CHECK(spelled(labels(npy_header("|u1", {3, 2}) + "\1\2\1\3\2\3", images, {{"a", "b"}})) ==
        "a: 1 1 2;b: 2 3 3;");
  CHECK_REJECTS(labels(text, images, {{"color"}}), "l.csv", "did you mean 'colour'");
}

TEST_CASE("skipped pictures keep their rows when matching by order", "[io]") {
  ImageSet images = pictures({"2.png", "10.png"});
  images.skipped = {"1.png", "3.png"};
  CHECK(spelled(labels("n\na\nb\nc\nd\n", images)) == "n: b d;");
}

TEST_CASE("labels that do not fit the pictures are refused", "[io]") {
  CHECK_REJECTS(labels("c\nx\ny\nx\ny\nx\n"), "5 rows", "3 pictures");
  CHECK_REJECTS(labels("x\ny\nz\n"), "2 rows", "--header");
  CHECK_REJECTS(labels("file,c\n7.png,x\n8.png,y\n9.png,x\n"), "'7.png'", "'a/1.png'");
  CHECK_REJECTS(labels("file,c\n1.png,x\n2.png,x\n1.png,y\n"), "rows 1 and 3", "'c'");
  CHECK_REJECTS(labels("file,c\n1.png,x\n1.png,y\n"), "rows 1 and 2", "'c'");
  CHECK_REJECTS(labels("file,c\n1.png,x\n", pictures({"a/1.png", "b/1.png"})), "several pictures");
  CHECK_REJECTS(labels("file\n1.png\n2.png\n"), "no labels");
  // Row numbers from 1 must not be taken for the names of pictures numbered from 0.
  CHECK(spelled(labels("n,c\n1,x\n2,x\n3,y\n", pictures({"0.png", "1.png", "2.png"}))) ==
        "c: x x y;");
}

TEST_CASE("CelebA's lists load in each of their layouts", "[io]") {
  const ImageSet images = pictures({"000001.jpg", "000002.jpg", "000003.jpg"});
  const std::string list =
      "5_o_Clock_Shadow Male Smiling \r\n000001.jpg -1  1  1\r\n000002.jpg  1 -1  1\r\n"
      "000003.jpg -1 -1 -1\r\n000004.jpg  1  1  1\r\n";
  const std::string kaggle =
      "image_id,5_o_Clock_Shadow,Male,Smiling\n000001.jpg,-1,1,1\n000002.jpg,1,-1,1\n000003.jpg,-1,"
      "-1,-1\n";
  const std::string expected = "5_o_Clock_Shadow: -1 1 -1;Male: 1 -1 -1;Smiling: 1 1 -1;";
  for (const std::string& text : {"4\r\n" + list, list, kaggle})
    CHECK(spelled(labels(text, images)) == expected);
  CHECK(spelled(labels("000001.jpg 0\n000002.jpg 0\n000003.jpg 2\n", images)) == "label: 0 0 2;");

  const TemporaryFolder folder;
  folder.write("Anno/list_attr_celeba.txt", list);
  folder.write("Img/img_align_celeba/.keep", "");
  CHECK(spelled(read_labels("", pictures(images.files, folder.path("Img/img_align_celeba")))) ==
        expected);
}

TEST_CASE("nested folders are labels", "[io]") {
  const ImageSet nested =
      pictures({"all/bag/red/1.png", "all/bag/blue/1.png", "all/hat/red/1.png"});
  CHECK(spelled(read_labels("", nested)) == "folder_2: bag bag hat;folder_3: red blue red;");
  CHECK(spelled(read_labels("", nested, {{"folder_3"}})) == "folder_3: red blue red;");
  CHECK(spelled(read_labels("", pictures(three_files), {{"kind"}})) == "kind: a a b;");
  CHECK(spelled(read_labels("", pictures({"hue=red/1.png", "hue=blue/2.png"}))) ==
        "hue: red blue;");
  CHECK_REJECTS(read_labels("", pictures({"a/1.png", "2.png"})), "'2.png'", "depths");
  CHECK_REJECTS(read_labels("", pictures({"1.png"})), "--labels");
}

TEST_CASE("the public picture sets find their labels", "[io]") {
  NEEDS_PUBLIC_DATA();
  const ImageSet faces = read_images(public_data("faces"));
  const Attribute pose = read_labels("", faces, {{"pose"}}).attributes[0];
  REQUIRE(faces.shape() == Shape{624, 60, 64, 1});
  int agreeing = 0;
  for (int i = 0; i < 624; ++i)
    agreeing += faces.files[i].find('_' + pose.values[pose.labels[i]]) < SIZE_MAX;
  CHECK(agreeing == 624);

  const ImageSet digits = read_images(public_data("mnist/t10k-images-idx3-ubyte.gz"));
  CHECK(digits.shape() == Shape{10000, 28, 28, 1});
  CHECK(spelled(read_labels("", digits)).starts_with("label: 7 2 1 0 4 1 4 9 5 9 "));
}

TEST_CASE("numbers and the names of bins go into bins", "[io]") {
  const auto binned = [](const std::string& ages, const std::vector<double>& edges = {18, 35, 60}) {
    std::string text = "n;age\n";
    for (const std::string& age : split_list(ages, '|')) text += "x;" + age + '\n';
    return labels(text, pictures(Strings(split_list(ages, '|').size(), "a.png")),
                  {.file_column = "none", .bins = {{"Age", edges}}});
  };
  const Labels all = binned("60|17.9|18|35|under18|20to30|unknown|");
  CHECK(spelled(all) == "age: 60plus under18 18to35 35to60 under18 18to35 - -;");
  CHECK(all.attributes[0].values == Strings{"under18", "18to35", "35to60", "60plus"});
  CHECK(binned("70|3|3").attributes[0].values == Strings{"under18", "60plus"});
  CHECK(spelled(binned("-2|-0,25|1,250", {-0.5, 2})) == "age: under-0.5 -0.5to2 -0.5to2;");
  CHECK(spelled(binned("3 years|40 years|0")) == "age: under18 35to60 under18;");
  CHECK(mentions(binned("20|30|40", {4}).warnings, "in the bin 4plus"));
  CHECK_REJECTS(binned("NA|NA|NA"), "no numbers");
  CHECK_REJECTS(binned("3|old|40"), "'old'", "--missing");
  CHECK_REJECTS(binned("3|30to40|40"), "'30to40'", "none of the bins");
  CHECK_REJECTS(binned("3 months|40 years|7 years"), "one unit");
  CHECK_REJECTS(binned("3|1.250|40"), "'1.250'", "--decimal");
  CHECK_REJECTS(binned("3|4|5", {35, 18}), "rise");

  const std::string text = "age,c\n3,x\n70,y\n60,y\n";
  const ImageSet three = pictures(three_files);
  CHECK_REJECTS(labels(text, three, {.attributes = {"c"}, .bins = {{"age", {9}}}}), "not among");
  CHECK_REJECTS(labels(text, three, {.bins = {{"age", {9}}, {"age", {20}}}}), "twice");
  CHECK(spelled(labels(text, three, {.model_attributes = {{"age", {"under9", "60plus"}}}})) ==
        "age: under9 60plus 60plus;c: x y y;");
  CHECK_REJECTS(labels(text, three, {.model_attributes = {{"age", {"under9", "65plus"}}}}), "'60'");
  CHECK(spelled(read_labels("", pictures({"age=3/a.png", "age=70/a.png"}),
                            {.bins = {{"age", {9}}}})) == "age: under9 9plus;");
}

TEST_CASE("a numeric attribute with many values gets bins suggested", "[io]") {
  const auto read = [](const std::string& name, int values, double step,
                       const std::string& last = "0") {
    std::string text = name + ",c\n" + last + ",x\n";
    for (int row = 1; row < 80; ++row)
      text += join_text(row % values * step, row < 9 ? ",x\n" : ",y\n");
    return labels(text, pictures(Strings(80, "a.png")), {.file_column = "none"});
  };
  CHECK(mentions(read("age", 40, 1).warnings, "--bins age:10,20,30"));
  CHECK(mentions(read("mass (kg)", 80, 0.01).notes, "--bins 'mass (kg):0.2,0.4,0.6'"));
  CHECK(mentions(read("age", 5, 1, "18to35").warnings, "both numbers and the names of bins"));
  CHECK(read("month", 12, 1).warnings.empty());
  CHECK(read("class", 40, 1).warnings.empty());
}

TEST_CASE("a pattern takes labels from the files' names", "[io]") {
  const auto read = [](const std::string& pattern, const Strings& files) {
    return read_labels("", pictures(files), {.name_pattern = pattern});
  };
  for (const auto& [pattern, file, expected] : std::vector<std::array<std::string, 3>>{
           {"{who}_{pose}_{eyes}*", "x/al_up_dark-blue_4.pgm", "who: al;pose: up;eyes: dark-blue;"},
           {"{who}_{eyes}*", "al_open.pgm", "who: al;eyes: open;"},
           {"{age}_{sex}_*", "26_1_0_2017.jpg.chip.jpg", "age: 26;sex: 1;"},
           {"{kind}/*-{size}.png", "train/big_cat/a-b-1.5.PNG", "kind: big_cat;size: 1.5;"},
           {"{kind}*", "cat.12.jpg", "kind: cat;"},
           {"s{who}p{pose}.*", "s12p3.bmp", "who: 12;pose: 3;"},
           {"*a*a*a*a*a*a*a*a*a*a*a*a_{n}", std::string(200, 'a') + "_7.png", "n: 7;"}}) {
    CAPTURE(pattern);
    CHECK(spelled(read(pattern, {file})) == expected);
  }
  const Strings files{"a_x.png", "a_y.png", "b_y.png", "b_x_copy.png"};
  CHECK(spelled(read("{p}_{q}", files)) == "p: a a b -;q: x y y -;");
  CHECK(mentions(read("{p}_{q}", files).warnings, "1 of the 4 names in photos (b_x_copy.png)"));
  CHECK_REJECTS(read("{p}-{q}", files), "'{p}-{q}'", "a_x.png");
  for (const char* wrong : {"*.png", "{p", "p}", "{}_{q}", "{p}{q}", "{p}_{p}"})
    CHECK_REJECTS(read(wrong, files), "the name pattern '");
  CHECK_REJECTS(read_labels("l.csv", pictures(files), {.name_pattern = "{p}_*"}), "both");
  CHECK_REJECTS(read_labels("", ImageSet({1, 1, 1, 1}, {0}), {.name_pattern = "{p}"}),
                "no file names");
}
