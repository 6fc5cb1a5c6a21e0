// SPDX-License-Identifier: GPL-2.0-only
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Everyday work with the standard library, the same in each run: args[0] rounds of it. */
public class Words {
	static final Pattern GAP = Pattern.compile("[ ,]+");

	static String write(Random random) {
		return random.ints(2000, 0, 5000).mapToObj(number -> Integer.toString(number, 36))
			.collect(Collectors.joining(", "));
	}

	static Map<String, Long> count(String text) {
		return GAP.splitAsStream(text).map(String::toUpperCase)
			.collect(Collectors.groupingBy(word -> word, TreeMap::new, Collectors.counting()));
	}

	public static void main(String[] args) {
		Random random = new Random(1);
		long words = 0;

		for (int left = Integer.parseInt(args[0]); left > 0; left--)
			words += count(write(random)).size();
		System.out.println(words);
	}
}
