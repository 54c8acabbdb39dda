"""Cost against history, as an SVG with a line for each command."""

COLOURS = ["#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#7f7f7f", "#000000", "#882255", "#999933"]
LEFT, RIGHT, TOP, BOTTOM = 60, 470, 20, 270


def svg(histories, series):
    step = 10 if (slowest := 1000 * max(map(max, series.values()))) < 80 else 25
    ceiling = step * (int(slowest // step) + 1)
    xs = [LEFT + (RIGHT - LEFT) * number / (len(histories) - 1) for number in range(len(histories))]

    def y(milliseconds):
        return round(BOTTOM - (BOTTOM - TOP) * milliseconds / ceiling, 1)

    parts = ['<rect width="720" height="320" fill="white"/>']
    for level in range(0, ceiling + 1, step):
        parts.append(f'<path d="M{LEFT} {y(level)}H{RIGHT}" stroke="#ddd"/>')
        parts.append(f'<text x="{LEFT - 8}" y="{y(level) + 4}" text-anchor="end">{level} ms</text>')
    parts += [
        f'<text x="{x:.0f}" y="288" text-anchor="middle">{n:,}</text>' for x, n in zip(xs, histories, strict=True)
    ]
    parts.append(f'<text x="{(LEFT + RIGHT) // 2}" y="308" text-anchor="middle">read messages in the store</text>')
    for row, (name, times) in enumerate(sorted(series.items(), key=lambda item: -item[1][-1])):
        points = " ".join(f"{x:.0f},{y(1000 * took)}" for x, took in zip(xs, times, strict=True))
        stroke, at = f'stroke="{COLOURS[row]}" stroke-width="2"', TOP + 10 + 22 * row
        parts.append(f'<polyline points="{points}" fill="none" {stroke}/><path d="M495 {at}h20" {stroke}/>')
        parts.append(f'<text x="522" y="{at + 4}">{name.replace("`", "")}</text>')
    head = '<svg xmlns="http://www.w3.org/2000/svg" width="720" height="320" font-family="sans-serif" font-size="12">'
    return "\n".join([head, *parts, "</svg>\n"])
