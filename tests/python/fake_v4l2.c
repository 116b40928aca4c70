// Preloaded, this answers V4L2's requests as a 160x120 YUV420 webcam would, so that /dev/zero passes for one.
#include <errno.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

enum { kWidth = 160, kHeight = 120, kBytes = kWidth * kHeight * 3 / 2, kBuffers = 4 };

static int dequeue(struct v4l2_buffer* buffer) {
  static unsigned frames = 0;
  usleep(100000);
  buffer->index = frames++ % kBuffers;
  buffer->bytesused = kBytes;
  return gettimeofday(&buffer->timestamp, 0);
}

int ioctl(int file, unsigned long request, ...) {
  va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  if (_IOC_TYPE(request) != 'V') return (int)syscall(SYS_ioctl, file, request, argument);
  switch ((unsigned)request) {
    case VIDIOC_QUERYCAP:
      ((struct v4l2_capability*)argument)->capabilities = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
      return 0;
    case VIDIOC_G_FMT:
    case VIDIOC_S_FMT:
      ((struct v4l2_format*)argument)->fmt.pix =
          (struct v4l2_pix_format){kWidth, kHeight, V4L2_PIX_FMT_YUV420, V4L2_FIELD_NONE};
      return 0;
    case VIDIOC_REQBUFS:
      ((struct v4l2_requestbuffers*)argument)->count = kBuffers;
      return 0;
    case VIDIOC_QUERYBUF:
      ((struct v4l2_buffer*)argument)->length = kBytes;
      return 0;
    case VIDIOC_DQBUF:
      return dequeue(argument);
    case VIDIOC_G_STD:
      errno = ENODATA;
      return -1;
    default:
      return 0;
  }
}
