import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.pinot.common.datatable.DataTable;
import org.apache.pinot.common.datatable.DataTableFactory;
import org.apache.pinot.common.utils.DataSchema;
import org.apache.pinot.core.common.datatable.DataTableBuilder;
import org.apache.pinot.core.common.datatable.DataTableBuilderFactory;
import org.apache.pinot.spi.utils.ByteArray;

/**
 * Times Pinot's builder and reader on the rows of the table in the file args[0]. Each line of input is an order, and
 * gets one line back: "build MILLIS" and "read MILLIS" repeat for that long and give the nanoseconds of one run,
 * "digest" gives the sum of the cells, and "write" replaces the file with what the builder makes.
 */
public final class PinotRival {
  private interface Job {
    long run() throws IOException;
  }

  // Rows a call. A loop that is called often gets compiled as a whole method, and not only replaced on the stack.
  private static final int RUN = 1024;

  private final DataSchema schema;
  private final int rows;
  private final Object[] columns;
  private final byte[] serialized;
  private long sink; // keeps the compiler from dropping the work

  private PinotRival(DataTable table) throws IOException {
    schema = table.getDataSchema();
    rows = table.getNumberOfRows();
    columns = new Object[schema.size()];
    for (int c = 0; c < columns.length; c++) {
      columns[c] = load(table, c);
    }
    serialized = build();
  }

  private Object load(DataTable table, int c) {
    Object values = switch (schema.getColumnDataType(c)) {
      case INT -> new int[rows];
      case LONG -> new long[rows];
      case FLOAT -> new float[rows];
      case DOUBLE -> new double[rows];
      case STRING -> new String[rows];
      case BYTES -> new ByteArray[rows];
      default -> new int[rows][];
    };
    for (int r = 0; r < rows; r++) {
      switch (schema.getColumnDataType(c)) {
        case INT -> ((int[]) values)[r] = table.getInt(r, c);
        case LONG -> ((long[]) values)[r] = table.getLong(r, c);
        case FLOAT -> ((float[]) values)[r] = table.getFloat(r, c);
        case DOUBLE -> ((double[]) values)[r] = table.getDouble(r, c);
        case STRING -> ((String[]) values)[r] = table.getString(r, c).intern();
        case BYTES -> ((ByteArray[]) values)[r] = table.getBytes(r, c);
        default -> ((int[][]) values)[r] = table.getIntArray(r, c);
      }
    }
    return values;
  }

  private byte[] build() throws IOException {
    DataTableBuilder b = DataTableBuilderFactory.getDataTableBuilder(schema);
    for (int from = 0; from < rows; from += RUN) {
      int to = Math.min(from + RUN, rows);
      if (columns[3] instanceof String[]) {
        addMixed(b, from, to);
      } else {
        addNumeric(b, from, to);
      }
    }
    return b.build().toBytes();
  }

  private void addNumeric(DataTableBuilder b, int from, int to) throws IOException {
    int[] quantity = (int[]) columns[0];
    long[] id = (long[]) columns[1];
    double[] price = (double[]) columns[2];
    long[] account = (long[]) columns[3];
    float[] discount = (float[]) columns[4];
    double[] score = (double[]) columns[5];
    for (int r = from; r < to; r++) {
      b.startRow();
      b.setColumn(0, quantity[r]);
      b.setColumn(1, id[r]);
      b.setColumn(2, price[r]);
      b.setColumn(3, account[r]);
      b.setColumn(4, discount[r]);
      b.setColumn(5, score[r]);
      b.finishRow();
    }
  }

  private void addMixed(DataTableBuilder b, int from, int to) throws IOException {
    long[] id = (long[]) columns[0];
    int[] quantity = (int[]) columns[1];
    double[] price = (double[]) columns[2];
    String[] city = (String[]) columns[3];
    String[] customer = (String[]) columns[4];
    ByteArray[] digest = (ByteArray[]) columns[5];
    int[][] tags = (int[][]) columns[6];
    for (int r = from; r < to; r++) {
      b.startRow();
      b.setColumn(0, id[r]);
      b.setColumn(1, quantity[r]);
      b.setColumn(2, price[r]);
      b.setColumn(3, city[r]);
      b.setColumn(4, customer[r]);
      b.setColumn(5, digest[r]);
      b.setColumn(6, tags[r]);
      b.finishRow();
    }
  }

  private long read() throws IOException {
    DataTable table = DataTableFactory.getDataTable(serialized);
    long sum = 0;
    for (int from = 0; from < rows; from += RUN) {
      int to = Math.min(from + RUN, rows);
      sum += columns[3] instanceof String[] ? readMixed(table, from, to) : readNumeric(table, from, to);
    }
    return sum;
  }

  private long readNumeric(DataTable t, int from, int to) {
    long sum = 0;
    for (int r = from; r < to; r++) {
      sum += t.getInt(r, 0) + t.getLong(r, 1) + Double.doubleToRawLongBits(t.getDouble(r, 2)) + t.getLong(r, 3)
          + Integer.toUnsignedLong(Float.floatToRawIntBits(t.getFloat(r, 4))) + Double.doubleToRawLongBits(t.getDouble(r, 5));
    }
    return sum;
  }

  private long readMixed(DataTable t, int from, int to) {
    long sum = 0;
    for (int r = from; r < to; r++) {
      sum += t.getLong(r, 0) + t.getInt(r, 1) + Double.doubleToRawLongBits(t.getDouble(r, 2));
      sum += sumText(t.getString(r, 3)) + sumText(t.getString(r, 4));
      byte[] bytes = t.getBytes(r, 5).getBytes();
      sum += bytes.length + (bytes[0] & 0xFF) + (bytes[bytes.length - 1] & 0xFF);
      for (int element : t.getIntArray(r, 6)) {
        sum += element;
      }
    }
    return sum;
  }

  private static long sumText(String text) {
    return text.length() + text.charAt(0) + text.charAt(text.length() - 1);
  }

  private long time(Job job, long millis) throws IOException {
    sink += job.run(); // not counted, as on the Go side
    long start = System.nanoTime();
    long runs = 0;
    do {
      sink += job.run();
      runs++;
    } while (System.nanoTime() - start < millis * 1_000_000);
    return (System.nanoTime() - start) / runs;
  }

  public static void main(String[] args) throws IOException {
    Path file = Path.of(args[0]);
    PinotRival rival = new PinotRival(DataTableFactory.getDataTable(Files.readAllBytes(file)));
    BufferedReader orders = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = orders.readLine()) != null; ) {
      String[] order = line.split(" ");
      long answer = switch (order[0]) {
        case "build" -> rival.time(() -> rival.build().length, Long.parseLong(order[1]));
        case "read" -> rival.time(rival::read, Long.parseLong(order[1]));
        case "digest" -> rival.read();
        default -> Files.size(Files.write(file, rival.build()));
      };
      System.out.println("answer " + answer);
    }
  }
}
