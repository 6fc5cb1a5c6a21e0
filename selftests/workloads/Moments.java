// SPDX-License-Identifier: GPL-2.0-only
import java.io.PrintWriter;
import java.util.Arrays;
import javax.tools.ToolProvider;

/**
 * Runs javac on args[2...]. It is stopped args[1] times for the dump that jstack would get, and
 * each is written as "FROM TO FRAMES" to the file args[0].
 */
public class Moments {
	static String describe(StackTraceElement[] frames) {
		String text = "";

		for (StackTraceElement frame : frames)
			text = ";" + frame.getClassName().replace('/', '+') + "." + frame.getMethodName() + ":" +
				Math.max(frame.getLineNumber(), 0) + text;
		return text.substring(1);
	}

	public static void main(String[] args) throws Exception {
		Thread compiler = new Thread(() -> {
			while (true)
				ToolProvider.getSystemJavaCompiler().run(null, null, null,
					Arrays.copyOfRange(args, 2, args.length));
		}, "compiler");

		compiler.setDaemon(true);
		compiler.start();
		try (PrintWriter output = new PrintWriter(args[0])) {
			for (int left = Integer.parseInt(args[1]); left > 0; left--) {
				Thread.sleep(150);
				long start = System.nanoTime();
				StackTraceElement[] frames = Thread.getAllStackTraces().get(compiler);

				output.println(start + " " + System.nanoTime() + " " + describe(frames));
			}
		}
	}
}
