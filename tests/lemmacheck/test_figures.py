import matplotlib

from lemmacheck.figures import draw, embed
from numerics.exhibits import Picture, Plot, Series, Table

LABELS = ["_base", r"$\nonsense$", "_nolegend_"]
PLOT = Plot(LABELS[1], LABELS[1], "y", [Series(label, [1, 2], [1, 2]) for label in (*LABELS, "")])


def test_the_legend_has_every_label_as_it_was_typed():
    assert [label.get_text() for label in draw(PLOT).legends[0].get_texts()] == LABELS


def test_no_label_is_read_as_tex_whatever_the_users_settings(tmp_path):
    categories = Plot("t", "x", "y", [Series("a", LABELS, [1, 2, 3])])
    with matplotlib.rc_context({"text.usetex": True}):
        for number, exhibit in enumerate([PLOT, categories, Picture(LABELS[1], [(LABELS[1], [[0.5]])])]):
            embed(exhibit, tmp_path, str(number))
    assert len(list(tmp_path.glob("figures/*.png"))) == 3


def test_a_table_without_a_title_gets_no_rule(tmp_path):
    assert embed(Table("", ["a"], [[1]]), tmp_path, "unused").startswith("| a |")


def test_a_label_keeps_its_colour_in_every_plot_of_a_family():
    legend = [f"method {number}" for number in range(12)]

    def colours(labels):
        plot = Plot("t", "x", "y", [Series(label, [1], [1]) for label in labels])
        lines = draw(plot, legend=legend).axes[0].lines
        return {
            label: matplotlib.colors.to_hex(line.get_color())
            for label, line in zip(labels, lines, strict=True)
        }

    assert len(set(colours(legend).values())) == 12
    assert colours(legend[:3:-2]).items() <= colours(legend).items()


def test_an_axis_of_counts_has_whole_ticks():
    ticks = draw(Plot("t", "x", "y", [Series("", [1, 2, 3], [1, 1, 1])])).axes[0].get_xticks()
    assert all(tick % 1 == 0 for tick in ticks)
