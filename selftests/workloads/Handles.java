// SPDX-License-Identifier: GPL-2.0-only
/** Joins strings, which the JVM does through method handles, until it is killed. */
public class Handles {
	public static void main(String[] args) {
		System.out.println("ready " + ProcessHandle.current().pid());
		for (long total = 0;;)
			total += ("total " + total).length();
	}
}
