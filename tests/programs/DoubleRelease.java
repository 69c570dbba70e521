import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.Pointer;

/** A Java host that releases a buffer twice and passes garbage, through JNA. */
public class DoubleRelease {
    public interface OpenCL extends Library {
        int clGetPlatformIDs(int count, Pointer[] platforms, int[] found);
        int clGetDeviceIDs(Pointer platform, long type, int count, Pointer[] devices, int[] found);
        Pointer clCreateContext(Pointer properties, int count, Pointer[] devices, Pointer notify, Pointer data, int[] error);
        Pointer clCreateBuffer(Pointer context, long flags, long size, Pointer host, int[] error);
        int clReleaseMemObject(Pointer buffer);
        int clReleaseContext(Pointer context);
        int clFinish(Pointer queue);
    }

    public static void main(String[] arguments) {
        OpenCL cl = Native.load("OpenCL", OpenCL.class);
        Pointer[] platforms = new Pointer[1], devices = new Pointer[1];
        cl.clGetPlatformIDs(1, platforms, null);
        cl.clGetDeviceIDs(platforms[0], 0xFFFFFFFFL, 1, devices, null);
        Pointer context = cl.clCreateContext(null, 1, devices, null, null, null);
        Pointer buffer = cl.clCreateBuffer(context, 0, 64, null, null);
        System.out.println(cl.clReleaseMemObject(buffer));
        System.out.println(cl.clReleaseMemObject(buffer));
        System.out.println(cl.clFinish(new Pointer(0xbad0)));
        System.out.println(cl.clReleaseContext(context));
    }
}
